name: Sit
description: Sits on a seat, hands on thighs.
tags: [sitting, seated, rest]
mood: relaxed
intensity: 0.15
angles: degrees
seat: 0.45
loop: true
start:
  hips: {at: [0, -0.37, -0.38]}
  torso: 4
  hands: {at: [0.13, 0.625, -0.2], on: world, palm: down, aim: [-0.15, -0.1, 1]}
phases:
  - {duration: 1800, body: {chest: -1, shoulders: 2}}
  - {duration: 2200, body: {chest: 3, shoulders: 0}}
