name: Fist pump
description: Pulls a fist down in triumph.
tags: [gesture, celebration, success]
mood: happy
intensity: 0.8
angles: degrees
phases:
  - {duration: 550, body: {rightHand: {at: [0.24, 1.6, 0.28], palm: back, fingers: fist}, torso: -4, face: happy}}
  - repeat: 2
    phases:
      - {duration: 240, hold: 120, body: {rightHand: {at: [0.21, 1.27, 0.22], palm: back}, knees: 32, torso: 12}}
      - {duration: 300, body: {rightHand: {at: [0.23, 1.46, 0.28], palm: back}, knees: 12, torso: 3}}
  - {duration: 650, pose: rest}
