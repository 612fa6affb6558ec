name: Pick something up
description: Crouches, takes something from the floor and looks at it.
tags: [reach, everyday]
mood: neutral
intensity: 0.4
angles: degrees
phases:
  - duration: 1200
    hold: 150
    body:
      hips: {at: [0, -0.42, 0], bend: 42}
      feet: {pitch: 12}
      torso: {bend: 42, turn: 12}
      look: [-0.25, 0, 0.45]
      leftArm: {forward: 40, out: 30}
      rightHand: {at: [0.38, 0.2, 0.34], on: world, fingers: open}
      balance: both
  - {duration: 250, body: {rightHand: {fingers: 0.7}}}
  - {duration: 1100, easing: smooth, pose: rest, body: {rightHand: {at: [0.4, 1.1, 0.4], on: world, fingers: 0.7}}}
  - {duration: 500, hold: 600, easing: smooth, body: {rightHand: {at: [0.12, 1.25, 0.32], palm: up, fingers: 0.6}, look: rightHand}}
  - {duration: 700, pose: rest}
