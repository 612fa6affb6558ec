name: Walk
description: Walks at an easy pace.
tags: [locomotion, walk]
mood: neutral
intensity: 0.3
angles: degrees
loop: true
travel: 1.2
easing: smooth
start: {elbows: 20, arms: {out: 10}}
phases:
  - name: left takes the weight
    duration: 140
    body:
      hips: {at: [0.012, -0.03, 0.15], tilt: -1.2, turn: -4}
      torso: {tilt: 1.56, turn: 6.4}
      leftFoot: {at: [0.085, 0, 0.26], pitch: 0}
      rightFoot: {at: [0.085, 0, -0.34], pitch: 48}
      leftArm: -15
      rightArm: 15
  - name: right passes
    duration: 140
    body:
      hips: {at: [0.02, -0.014, 0.3], tilt: -2, turn: 0}
      torso: {tilt: 2.6, turn: 0}
      rightFoot: {at: [0.1, 0.05, 0], pitch: 32}
      leftArm: 0
      rightArm: 0
  - name: right swings
    duration: 140
    body:
      hips: {at: [0.014, -0.016, 0.45], tilt: -1.4, turn: 4}
      torso: {tilt: 1.82, turn: -6.4}
      leftFoot: {at: [0.085, 0, 0.26], pitch: 5}
      rightFoot: {at: [0.09, 0.05, 0.56], pitch: 0}
      leftArm: 15
      rightArm: -15
  - name: right lands
    duration: 140
    body:
      hips: {at: [0, -0.035, 0.6], tilt: 0, turn: 6}
      torso: {tilt: 0, turn: -9.6}
      leftFoot: {at: [0.085, 0, 0.26], pitch: 26}
      rightFoot: {at: [0.085, 0, 0.86], pitch: -16}
      leftArm: 21
      rightArm: -21
  - name: right takes the weight
    duration: 140
    body:
      hips: {at: [-0.012, -0.03, 0.75], tilt: 1.2, turn: 4}
      torso: {tilt: -1.56, turn: -6.4}
      rightFoot: {at: [0.085, 0, 0.86], pitch: 0}
      leftFoot: {at: [0.085, 0, 0.26], pitch: 48}
      rightArm: -15
      leftArm: 15
  - name: left passes
    duration: 140
    body:
      hips: {at: [-0.02, -0.014, 0.9], tilt: 2, turn: 0}
      torso: {tilt: -2.6, turn: 0}
      leftFoot: {at: [0.1, 0.05, 0.6], pitch: 32}
      rightArm: 0
      leftArm: 0
  - name: left swings
    duration: 140
    body:
      hips: {at: [-0.014, -0.016, 1.05], tilt: 1.4, turn: -4}
      torso: {tilt: -1.82, turn: 6.4}
      rightFoot: {at: [0.085, 0, 0.86], pitch: 5}
      leftFoot: {at: [0.09, 0.05, 1.16], pitch: 0}
      rightArm: 15
      leftArm: -15
  - name: left lands
    duration: 140
    body:
      hips: {at: [0, -0.035, 1.2], tilt: 0, turn: -6}
      torso: {tilt: 0, turn: 9.6}
      rightFoot: {at: [0.085, 0, 0.86], pitch: 26}
      leftFoot: {at: [0.085, 0, 1.46], pitch: -16}
      rightArm: 21
      leftArm: -21
