name: Wave
description: Raises a hand and waves hello.
tags: [gesture, greeting, hello]
mood: happy
intensity: 0.5
angles: degrees
phases:
  - name: raise
    duration: 600
    body:
      rightHand: {at: [0.36, 1.52, 0.2], palm: forward, fingers: open}
      head: {tilt: -5}
      face: {happy: 0.7}
  - repeat: 3
    phases:
      - {duration: 240, body: {rightHand: {at: [0.48, 1.5, 0.16], palm: forward, aim: [0.5, 1, 0]}}}
      - {duration: 240, body: {rightHand: {at: [0.32, 1.53, 0.2], palm: forward, aim: [-0.3, 1, 0]}}}
  - {duration: 700, pose: rest}
