name: Stretch
description: Reaches overhead, and bends to each side.
tags: [exercise, tired, morning]
mood: relaxed
intensity: 0.5
angles: degrees
phases:
  - {duration: 1200, hold: 300, body: {arms: {out: 160, twist: 85}, shoulders: 12, chest: -8, head: -12, hands: {fingers: open}, face: {blink: 1, aa: 0.5}}}
  - {duration: 900, body: {torso: {tilt: 26}, head: 0, balance: both, face: relaxed}}
  - {duration: 1200, body: {torso: {tilt: -26}, balance: both}}
  - {duration: 1300, pose: rest}
