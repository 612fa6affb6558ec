name: Cower
description: Shrinks away behind raised arms.
tags: [gesture, fear, scared]
mood: afraid
intensity: 0.8
angles: degrees
phases:
  - duration: 520
    body:
      knees: 50
      hips: {bend: 14}
      torso: {bend: 20, turn: 14}
      head: {bend: 12, turn: 25}
      shoulders: 14
      hands: {at: [0.12, 1.52, 0.25], palm: forward, fingers: cupped}
      balance: both
      face: {sad: 0.6, surprised: 0.5}
  - repeat: 5
    phases:
      - {duration: 110, body: {shoulders: 17}}
      - {duration: 110, body: {shoulders: 13}}
  - {duration: 1000, pose: rest}
