name: Cheer
description: Throws both fists in the air.
tags: [gesture, celebration, victory]
mood: happy
intensity: 0.95
angles: degrees
phases:
  - {duration: 450, body: {knees: 35, torso: 8, hands: {at: [0.24, 1.3, 0.24], fingers: fist}, face: happy}}
  - repeat: 2
    phases:
      - {duration: 380, hold: 150, body: {knees: 0, torso: -8, head: -14, shoulders: 12, hands: {at: [0.38, 1.87, 0.1]}}}
      - {duration: 320, body: {knees: 25, torso: 0, head: -4, shoulders: 4, hands: {at: [0.36, 1.6, 0.17]}}}
  - {duration: 750, pose: rest}
