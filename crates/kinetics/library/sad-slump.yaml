name: Slump
description: Droops, with a hanging head.
tags: [gesture, sadness, disappointed]
mood: sad
intensity: 0.5
angles: degrees
phases:
  - {duration: 1200, hold: 1100, body: {torso: 20, neck: 22, head: 18, shoulders: {forward: 16, up: -7}, arms: 16, knees: 12, balance: both, face: sad}}
  - {duration: 1200, pose: rest}
