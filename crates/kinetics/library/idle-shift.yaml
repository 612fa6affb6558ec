name: Idle, shifting weight
description: Shifts from one leg to the other while waiting.
tags: [idle, standing, waiting]
mood: neutral
intensity: 0.15
angles: degrees
loop: true
phases:
  - {duration: 1500, hold: 1500, body: {hips: {at: [0.05, 0, 0], tilt: -4}, torso: {tilt: 6}, head: {tilt: -2}, arms: {out: 10}}}
  - {duration: 1500, hold: 1500, body: {hips: {at: [-0.05, 0, 0], tilt: 4}, torso: {tilt: -6}, head: {tilt: 2}}}
layers:
  - {use: idle-breathe, additive: true}
