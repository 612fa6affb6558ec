name: Calm down
description: Presses both palms down, to soothe.
tags: [gesture, calm, reassurance]
mood: relaxed
intensity: 0.35
angles: degrees
poses:
  high: {hands: {at: [0.24, 1.22, 0.33], palm: down, aim: [0, 0.4, 1], fingers: open}, head: 0}
phases:
  - {duration: 650, pose: high, body: {face: {relaxed: 0.7}}}
  - {duration: 500, body: {hands: {at: [0.25, 1.09, 0.33], palm: down, aim: [0, 0.1, 1]}, head: 6}}
  - {duration: 450, pose: high}
  - {duration: 550, body: {hands: {at: [0.25, 1.08, 0.33], palm: down, aim: [0, 0.1, 1]}, head: 6}}
  - {duration: 700, pose: rest}
