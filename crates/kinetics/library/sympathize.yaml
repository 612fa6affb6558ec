name: Sympathise
description: Reaches out gently, with a hand on the heart.
tags: [gesture, sympathy, comfort]
mood: sad
intensity: 0.35
angles: degrees
phases:
  - duration: 950
    body: {leftHand: {at: heart}, rightHand: {at: [0.2, 1.14, 0.38], palm: up, fingers: cupped}, torso: 6, head: {tilt: 12}, face: {sad: 0.5}}
  - {duration: 500, body: {head: 11}}
  - {duration: 500, hold: 200, body: {head: 2}}
  - {duration: 950, pose: rest}
