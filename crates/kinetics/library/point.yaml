name: Point
description: Points at something ahead.
tags: [gesture, pointing, look there]
mood: neutral
intensity: 0.45
angles: degrees
phases:
  - duration: 650
    hold: 1000
    body: {rightHand: {at: [0.36, 1.43, 0.48], palm: down, fingers: point}, torso: {turn: -5}, look: [-1.3, 1.6, 3]}
  - {duration: 750, pose: rest}
