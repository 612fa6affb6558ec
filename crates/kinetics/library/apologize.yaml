name: Apologise
description: Bows the head with hands folded, to say sorry.
tags: [gesture, apology, sorry]
mood: sad
intensity: 0.45
angles: degrees
phases:
  - duration: 750
    body: {hands: {at: [0.09, 0.99, 0.16], palm: back, aim: [-0.6, -1, 0.1]}, shoulders: {forward: 8}, face: {sad: 0.7}}
  - {duration: 650, hold: 800, body: {hips: {bend: 10}, torso: 14, neck: 14, head: 14, balance: both}}
  - {duration: 900, pose: rest}
