name: Seductive walk
description: Walks slowly along one line, with swaying hips and a hand on one of them.
tags: [locomotion, walk, catwalk]
mood: relaxed
intensity: 0.45
angles: degrees
loop: true
travel: 1.08
easing: smooth
start: {leftHand: {at: hip, elbow: 70}, rightArm: {out: 17}, chest: -4, head: {bend: 5}, face: {relaxed: 0.6}}
phases:
  - name: left takes the weight
    duration: 175
    body:
      hips: {at: [0.027, -0.03, 0.135], tilt: -4.2, turn: -4}
      torso: {tilt: 5.46, turn: 6.4}
      leftFoot: {at: [0.045, 0, 0.234], pitch: 0}
      rightFoot: {at: [0.045, 0, -0.306], pitch: 48}
      rightArm: 15
  - name: right passes
    duration: 175
    body:
      hips: {at: [0.045, -0.014, 0.27], tilt: -7, turn: 0}
      torso: {tilt: 9.1, turn: 0}
      rightFoot: {at: [0.1, 0.05, 0], pitch: 32}
      rightArm: 0
  - name: right swings
    duration: 175
    body:
      hips: {at: [0.032, -0.016, 0.405], tilt: -4.9, turn: 4}
      torso: {tilt: 6.37, turn: -6.4}
      leftFoot: {at: [0.045, 0, 0.234], pitch: 5}
      rightFoot: {at: [0.09, 0.05, 0.504], pitch: 0}
      rightArm: -15
  - name: right lands
    duration: 175
    body:
      hips: {at: [0, -0.035, 0.54], tilt: 0, turn: 6}
      torso: {tilt: 0, turn: -9.6}
      leftFoot: {at: [0.045, 0, 0.234], pitch: 26}
      rightFoot: {at: [0.045, 0, 0.774], pitch: -16}
      rightArm: -21
  - name: right takes the weight
    duration: 175
    body:
      hips: {at: [-0.027, -0.03, 0.675], tilt: 4.2, turn: 4}
      torso: {tilt: -5.46, turn: -6.4}
      rightFoot: {at: [0.045, 0, 0.774], pitch: 0}
      leftFoot: {at: [0.045, 0, 0.234], pitch: 48}
      rightArm: -15
  - name: left passes
    duration: 175
    body:
      hips: {at: [-0.045, -0.014, 0.81], tilt: 7, turn: 0}
      torso: {tilt: -9.1, turn: 0}
      leftFoot: {at: [0.1, 0.05, 0.54], pitch: 32}
      rightArm: 0
  - name: left swings
    duration: 175
    body:
      hips: {at: [-0.032, -0.016, 0.945], tilt: 4.9, turn: -4}
      torso: {tilt: -6.37, turn: 6.4}
      rightFoot: {at: [0.045, 0, 0.774], pitch: 5}
      leftFoot: {at: [0.09, 0.05, 1.044], pitch: 0}
      rightArm: 15
  - name: left lands
    duration: 175
    body:
      hips: {at: [0, -0.035, 1.08], tilt: 0, turn: -6}
      torso: {tilt: 0, turn: 9.6}
      rightFoot: {at: [0.045, 0, 0.774], pitch: 26}
      leftFoot: {at: [0.045, 0, 1.314], pitch: -16}
      rightArm: 21
