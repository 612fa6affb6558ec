name: Stand up
description: Rises from a seat.
tags: [sitting, transition]
mood: neutral
intensity: 0.3
angles: degrees
seat: 0.45
start:
  hips: {at: [0, -0.37, -0.38]}
  torso: 4
  hands: {at: [0.13, 0.625, -0.2], on: world, palm: down, aim: [-0.15, -0.1, 1]}
phases:
  - {duration: 600, body: {hips: {bend: 26}, torso: 18, head: -18, hands: {at: [0.18, 0.72, 0.12], on: world}}}
  - {duration: 500, body: {hips: {at: [0, -0.22, 0], bend: 32}, arms: {forward: 55, out: 12}, elbows: 30, balance: both}}
  - {duration: 800, pose: rest}
