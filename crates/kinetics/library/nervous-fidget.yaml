name: Nervous fidget
description: Wrings the hands, hunches and glances about.
tags: [idle, standing, nervous, anxious]
mood: afraid
intensity: 0.45
angles: degrees
loop: true
start: {shoulders: {up: 9, forward: 8}, torso: 6, feet: {at: [0.09, 0, 0], turn: 0}, face: {sad: 0.3}}
poses:
  over:
    leftHand: {at: [0.075, 1.09, 0.2], palm: down, aim: [-1, 0, 0.7], fingers: cupped}
    rightHand: {at: [0.075, 1.03, 0.2], palm: up, aim: [-1, 0, 0.7], fingers: cupped}
  under:
    leftHand: {at: [0.095, 1.1, 0.18], palm: down, aim: [-1, 0, 0.4], fingers: 0.6}
    rightHand: {at: [0.06, 1.04, 0.22], palm: up, aim: [-1, 0, 0.9], fingers: 0.6}
phases:
  - {duration: 450, pose: over, body: {look: left, hips: {at: [0.025, 0, 0]}}}
  - {duration: 450, pose: under}
  - {duration: 450, pose: over, body: {look: down, rightFoot: {pitch: 18}}}
  - {duration: 450, pose: under, body: {rightFoot: {pitch: 0}}}
  - {duration: 450, pose: over, body: {look: right, hips: {at: [-0.025, 0, 0]}}}
  - {duration: 450, pose: under}
  - {duration: 450, pose: over, body: {look: ahead}}
  - {duration: 450, pose: under}
