name: Giggle
description: Laughs quietly behind a hand.
tags: [gesture, laughter, amused]
mood: happy
intensity: 0.45
angles: degrees
phases:
  - {duration: 650, body: {rightHand: {at: mouth}, head: {bend: 8, tilt: 9}, torso: 5, face: happy}}
  - repeat: 4
    phases:
      - {duration: 140, body: {shoulders: 8, chest: 5}}
      - {duration: 140, body: {shoulders: 1, chest: 2}}
  - {duration: 750, pose: rest}
