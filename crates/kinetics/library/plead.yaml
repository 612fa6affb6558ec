name: Plead
description: Presses the palms together, to beg.
tags: [gesture, please, apology, hope]
mood: sad
intensity: 0.6
angles: degrees
phases:
  - {duration: 700, body: {hands: {at: [0.032, 1.25, 0.24], palm: in, aim: [0, 1, 0.5], fingers: flat}, torso: 8, head: {bend: -8, tilt: 8}, face: {sad: 0.6}}}
  - repeat: 2
    phases:
      - {duration: 300, body: {knees: 24, hands: {at: [0.032, 1.22, 0.3]}}}
      - {duration: 300, body: {knees: 8, hands: {at: [0.032, 1.26, 0.24]}}}
  - {duration: 800, pose: rest}
