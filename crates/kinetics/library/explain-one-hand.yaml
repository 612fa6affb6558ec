name: Make a point
description: Beats time with one hand while talking.
tags: [gesture, talking, explanation]
mood: neutral
intensity: 0.3
angles: degrees
phases:
  - {duration: 600, body: {rightHand: {at: [0.2, 1.22, 0.3], palm: in, fingers: open}, torso: {turn: 5}}}
  - repeat: 2
    phases:
      - {duration: 260, body: {rightHand: {at: [0.2, 1.13, 0.33]}, head: 5}}
      - {duration: 340, body: {rightHand: {at: [0.21, 1.22, 0.3]}, head: -1}}
  - {duration: 450, hold: 200, body: {rightHand: {at: [0.33, 1.15, 0.3], palm: up}, head: {tilt: -5}}}
  - {duration: 700, pose: rest}
