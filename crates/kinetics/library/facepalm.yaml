name: Facepalm
description: Drops the face into a hand.
tags: [gesture, exasperated, mistake]
mood: angry
intensity: 0.5
angles: degrees
phases:
  - {duration: 700, body: {neck: 12, head: 14, torso: 6, rightHand: {at: forehead, fingers: open}, face: {blink: 1, angry: 0.3}}}
  - repeat: 2
    phases:
      - {duration: 350, body: {head: {turn: 8}}}
      - {duration: 350, body: {head: {turn: -8}}}
  - {duration: 850, pose: rest}
