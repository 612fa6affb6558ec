name: March on the spot
description: Marches without going anywhere, knees high.
tags: [exercise, march]
mood: neutral
intensity: 0.5
angles: degrees
loop: true
start: {hands: {fingers: fist}, elbows: 70, arms: {out: 12}}
phases:
  - {duration: 300, body: {leftFoot: {at: [0.11, 0.3, 0.22], pitch: 20}, hips: {at: [-0.04, 0, 0]}, leftArm: -30, rightArm: 45}}
  - {duration: 300, body: {leftFoot: {at: [0.11, 0, 0], pitch: 0}, hips: {at: [0, -0.01, 0]}, arms: 5}}
  - {duration: 300, body: {rightFoot: {at: [0.11, 0.3, 0.22], pitch: 20}, hips: {at: [0.04, 0, 0]}, rightArm: -30, leftArm: 45}}
  - {duration: 300, body: {rightFoot: {at: [0.11, 0, 0], pitch: 0}, hips: {at: [0, -0.01, 0]}, arms: 5}}
