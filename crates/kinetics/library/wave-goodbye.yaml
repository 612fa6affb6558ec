name: Wave goodbye
description: Waves slowly, with an arm held high.
tags: [gesture, farewell, goodbye]
mood: happy
intensity: 0.5
angles: degrees
phases:
  - {duration: 750, body: {leftHand: {at: [0.36, 1.78, 0.2], palm: forward, fingers: open}, leftShoulder: 10, torso: {tilt: -5}, face: {happy: 0.5}}}
  - repeat: 2
    phases:
      - {duration: 400, body: {leftHand: {at: [0.55, 1.68, 0.16], palm: forward}}}
      - {duration: 400, body: {leftHand: {at: [0.28, 1.82, 0.18], palm: forward}}}
  - {duration: 850, pose: rest}
