name: Squat
description: Sinks into a deep squat with the arms out, and rises.
tags: [exercise, squat]
mood: neutral
intensity: 0.5
angles: degrees
start: {feet: {at: [0.17, 0, 0], turn: 15}}
phases:
  - {duration: 1000, hold: 400, body: {hips: {at: [0, -0.38, 0], bend: 28}, torso: 10, head: -22, arms: 120, balance: both}}
  - {duration: 1000, pose: start}
