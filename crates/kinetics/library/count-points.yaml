name: Count off points
description: Holds up one finger, then two, then three.
tags: [gesture, talking, list]
mood: neutral
intensity: 0.35
angles: degrees
phases:
  - {duration: 650, hold: 300, body: {rightHand: {at: [0.25, 1.36, 0.28], palm: forward, aim: up, fingers: point}}}
  - {duration: 220, body: {rightHand: {at: [0.25, 1.33, 0.25]}, head: 4}}
  - {duration: 260, hold: 300, body: {rightHand: {at: [0.25, 1.37, 0.3], fingers: peace}, head: 0}}
  - {duration: 220, body: {rightHand: {at: [0.25, 1.33, 0.25]}, head: 4}}
  - {duration: 260, hold: 400, body: {rightHand: {at: [0.25, 1.37, 0.3], fingers: [1, 0, 0, 0, 1]}, head: 0}}
  - {duration: 700, pose: rest}
