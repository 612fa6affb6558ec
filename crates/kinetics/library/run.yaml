name: Run
description: Runs at a steady pace.
tags: [locomotion, run]
mood: neutral
intensity: 0.7
angles: degrees
loop: true
travel: 2
easing: smooth
start: {hips: {bend: 9}, head: -7, elbows: 88, arms: {out: 13}, hands: {fingers: 0.8}}
phases:
  - name: left takes the weight
    duration: 115
    body:
      hips: {at: [0, -0.09, 0.3]}
      leftFoot: {at: [0.08, 0, 0.22], pitch: 4}
      rightFoot: {at: [0.08, 0.26, 0.02], pitch: 70}
      leftArm: 0
      rightArm: -10
      torso: {turn: -1.25}
  - name: left pushes
    duration: 125
    body:
      hips: {at: [0, -0.04, 0.62]}
      leftFoot: {at: [0.08, 0, 0.22], pitch: 48}
      rightFoot: {at: [0.08, 0.24, 0.8], pitch: 25}
      leftArm: 35
      rightArm: -45
      torso: {turn: -10}
  - name: right lands
    duration: 140
    body:
      hips: {at: [0, -0.05, 1]}
      leftFoot: {at: [0.08, 0.26, 0.42], pitch: 85}
      rightFoot: {at: [0.08, 0, 1.22], pitch: 0}
      leftArm: 25
      rightArm: -35
      torso: {turn: -7.5}
  - name: right takes the weight
    duration: 115
    body:
      hips: {at: [0, -0.09, 1.3]}
      rightFoot: {at: [0.08, 0, 1.22], pitch: 4}
      leftFoot: {at: [0.08, 0.26, 1.02], pitch: 70}
      rightArm: 0
      leftArm: -10
      torso: {turn: 1.25}
  - name: right pushes
    duration: 125
    body:
      hips: {at: [0, -0.04, 1.62]}
      rightFoot: {at: [0.08, 0, 1.22], pitch: 48}
      leftFoot: {at: [0.08, 0.24, 1.8], pitch: 25}
      rightArm: 35
      leftArm: -45
      torso: {turn: 10}
  - name: left lands
    duration: 140
    body:
      hips: {at: [0, -0.05, 2]}
      rightFoot: {at: [0.08, 0.26, 1.42], pitch: 85}
      leftFoot: {at: [0.08, 0, 2.22], pitch: 0}
      rightArm: 25
      leftArm: -35
      torso: {turn: 7.5}
