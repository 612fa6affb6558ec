name: Sit down
description: Lowers onto a seat.
tags: [sitting, transition]
mood: neutral
intensity: 0.3
angles: degrees
seat: 0.45
phases:
  - {duration: 800, body: {hips: {at: [0, -0.22, 0], bend: 32}, torso: 14, head: -18, arms: {forward: 50, out: 12}, elbows: 30, balance: both}}
  - {duration: 500, body: {hips: {at: [0, -0.37, -0.38], bend: 20}, elbows: 55, arms: 45}}
  - duration: 700
    body:
      hips: {bend: 0}
      torso: 4
      head: 0
      hands: {at: [0.13, 0.625, -0.2], on: world, palm: down, aim: [-0.15, -0.1, 1]}
