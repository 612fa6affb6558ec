name: Wag a finger
description: Wags a raised finger, to forbid or to warn.
tags: [gesture, no, warning]
mood: angry
intensity: 0.45
angles: degrees
phases:
  - {duration: 600, body: {rightHand: {at: [0.22, 1.38, 0.3], palm: forward, aim: up, fingers: point}, leftHand: {at: hip}, torso: 5, face: {angry: 0.4}}}
  - repeat: 3
    phases:
      - {duration: 210, body: {rightHand: {at: [0.27, 1.38, 0.29], palm: forward, aim: [0.5, 1, 0]}, head: {turn: -5}}}
      - {duration: 210, body: {rightHand: {at: [0.19, 1.38, 0.3], palm: forward, aim: [-0.4, 1, 0]}, head: {turn: 5}}}
  - {duration: 700, pose: rest}
