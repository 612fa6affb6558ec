name: Stop
description: Holds out a palm, to say stop or be careful.
tags: [gesture, warning, no, wait]
mood: neutral
intensity: 0.6
angles: degrees
phases:
  - duration: 480
    hold: 1100
    body: {rightHand: {at: [0.2, 1.38, 0.45], palm: forward, aim: up, fingers: open}, torso: {bend: -4, turn: 8}, head: {turn: -7}}
  - {duration: 750, pose: rest}
