name: Jab and cross
description: Throws a left and a right from a boxer's guard.
tags: [athletic, fight]
mood: angry
intensity: 0.8
angles: degrees
poses:
  guard: {hands: {at: [0.13, 1.38, 0.24], palm: in, fingers: fist}, torso: {turn: 0}, head: {turn: 0}}
phases:
  - {duration: 700, pose: guard, body: {knees: 28, leftFoot: {at: [0.14, 0, 0.25]}, head: 8, balance: both, face: {angry: 0.6}}}
  - {name: jab, duration: 200, body: {torso: {turn: -22}, head: {turn: 18}, leftHand: {at: [0.07, 1.45, 0.6], on: world, palm: down}}}
  - {duration: 240, pose: guard}
  - {name: cross, duration: 240, hold: 100, body: {torso: {turn: 32}, head: {turn: -26}, rightHand: {at: [0.02, 1.45, 0.64], on: world, palm: down}}}
  - {duration: 300, pose: guard}
  - {duration: 700, body: {leftFoot: {at: [0.11, 0, 0]}, balance: both}}
  - {duration: 500, pose: rest}
