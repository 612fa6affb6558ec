name: Clap
description: Applauds.
tags: [gesture, celebration, applause]
mood: happy
intensity: 0.65
angles: degrees
poses:
  apart: {hands: {at: [0.15, 1.22, 0.28], palm: in, aim: [0.1, 0.5, 1], fingers: flat}}
phases:
  - {duration: 550, pose: apart, body: {face: happy}}
  - repeat: 5
    phases:
      - {duration: 140, easing: easeIn, body: {hands: {at: [0.03, 1.23, 0.3], palm: in, aim: [0, 0.5, 1]}}}
      - {duration: 200, pose: apart}
  - {duration: 650, pose: rest}
