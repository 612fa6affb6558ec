name: Cry
description: Sobs into both hands.
tags: [gesture, sadness, grief]
mood: sad
intensity: 0.85
angles: degrees
phases:
  - {duration: 850, body: {torso: 14, neck: 14, head: 12, hands: {at: eye}, face: {sad: 1, blink: 0.8}}}
  - repeat: 4
    phases:
      - {duration: 160, body: {shoulders: 9, chest: 4}}
      - {duration: 260, body: {shoulders: 0, chest: 10}}
  - {duration: 1000, pose: rest}
