name: Shake the fists
description: Leans in and shakes both fists.
tags: [gesture, anger, frustration]
mood: angry
intensity: 0.85
angles: degrees
phases:
  - {duration: 500, body: {hands: {at: [0.22, 1.22, 0.26], palm: [-1, 0.5, -0.5], fingers: fist}, shoulders: 10, torso: 13, head: -8, knees: 18, face: angry}}
  - repeat: 4
    phases:
      - {duration: 140, body: {hands: {at: [0.22, 1.3, 0.25]}}}
      - {duration: 140, body: {hands: {at: [0.22, 1.21, 0.28]}}}
  - {duration: 750, pose: rest}
