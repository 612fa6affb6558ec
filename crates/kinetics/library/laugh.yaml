name: Laugh
description: Throws the head back and laughs, holding the belly.
tags: [gesture, laughter, funny]
mood: happy
intensity: 0.8
angles: degrees
phases:
  - {duration: 550, body: {hands: {at: belly}, torso: -10, neck: -10, head: -16, face: {happy: 1, aa: 0.6}}}
  - repeat: 3
    phases:
      - {duration: 140, body: {shoulders: 8, chest: -1}}
      - {duration: 140, body: {shoulders: 0, chest: -6}}
  - {duration: 400, body: {spine: 10, chest: 10, hips: {bend: 8}, neck: 0, head: 4, knees: 15, balance: both}}
  - repeat: 3
    phases:
      - {duration: 140, body: {shoulders: 8, chest: 13}}
      - {duration: 140, body: {shoulders: 0, chest: 9}}
  - {duration: 700, pose: rest}
