name: Cross the arms
description: Folds the arms and looks away, unconvinced.
tags: [gesture, annoyed, sceptical]
mood: angry
intensity: 0.4
angles: degrees
poses:
  open: {leftHand: {at: [0.09, 1.27, 0.3]}, rightHand: {at: [0.09, 1.1, 0.26]}}
phases:
  - {duration: 500, easing: smooth, pose: open}
  - duration: 500
    easing: smooth
    body:
      shoulders: {forward: 12}
      leftHand: {at: [-0.03, 1.27, 0.2], palm: back, aim: [-1, 0.1, -0.1], fingers: cupped}
      rightHand: {at: [-0.03, 1.12, 0.16], palm: back, aim: [-1, -0.15, -0.1], fingers: cupped}
  - {duration: 500, hold: 1000, body: {torso: -5, head: {turn: 22, bend: -7}, face: {angry: 0.5}}}
  - {duration: 450, easing: smooth, pose: open}
  - {duration: 550, easing: smooth, pose: rest}
