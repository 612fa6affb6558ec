name: Think
description: Rests the chin on a hand, and considers.
tags: [gesture, thinking]
mood: neutral
intensity: 0.3
angles: degrees
phases:
  - duration: 850
    body: {rightHand: {at: chin, fingers: [0.3, 0.4, 0.8, 0.9, 0.9]}, leftHand: {at: [0, 1.06, 0.17], palm: back}, head: {bend: 7, tilt: -6}}
  - {duration: 900, hold: 600, body: {head: {turn: 12}, eyes: {bend: -12, turn: 15}}}
  - {duration: 850, pose: rest}
