name: Scratch the head
description: Scratches the head, puzzled.
tags: [gesture, unsure, confused]
mood: neutral
intensity: 0.35
angles: degrees
poses:
  scratching: {rightHand: {at: [0.18, 1.62, 0], on: head, palm: in, aim: [-0.6, 1, -0.2], fingers: 0.3}}
phases:
  - {duration: 800, pose: scratching, body: {head: {tilt: -9, bend: 7}, eyes: {bend: -15, turn: 15}}}
  - repeat: 3
    phases:
      - {duration: 170, body: {rightHand: {at: [0.18, 1.6, 0.01], on: head, fingers: 0.55}}}
      - {duration: 170, pose: scratching}
  - {duration: 850, pose: rest}
