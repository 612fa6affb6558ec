name: Ponder
description: Looks up and away, a finger raised to the cheek.
tags: [gesture, thinking, remembering]
mood: neutral
intensity: 0.3
angles: degrees
phases:
  - duration: 850
    hold: 500
    body: {look: [1.2, 3, 2], leftHand: {at: [0.09, 1.4, 0.14], on: head, palm: [-0.5, 0, -1], aim: up, fingers: point}, rightHand: {at: hip}}
  - {duration: 800, hold: 300, body: {look: [-0.6, 3, 2]}}
  - {duration: 850, pose: rest}
