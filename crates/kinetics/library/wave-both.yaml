name: Wave with both hands
description: Waves both hands, delighted to see someone.
tags: [gesture, greeting, excited]
mood: happy
intensity: 0.8
angles: degrees
phases:
  - {duration: 600, body: {hands: {at: [0.34, 1.55, 0.22], palm: forward, fingers: open}, face: happy}}
  - repeat: 3
    phases:
      - {duration: 250, body: {hands: {at: [0.5, 1.53, 0.16], palm: forward}, head: {tilt: 4}}}
      - {duration: 250, body: {hands: {at: [0.31, 1.57, 0.21], palm: forward}, head: {tilt: -4}}}
  - {duration: 700, pose: rest}
