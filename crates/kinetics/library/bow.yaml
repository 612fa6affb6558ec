name: Bow
description: Bows deeply from the hips.
tags: [gesture, thanks, respect]
mood: neutral
intensity: 0.6
angles: degrees
phases:
  - {duration: 1000, hold: 700, body: {hips: {bend: 42}, torso: 14, head: 8, arms: {forward: 22, out: 11}, balance: both, face: {blink: 0.8}}}
  - {duration: 1000, pose: rest}
