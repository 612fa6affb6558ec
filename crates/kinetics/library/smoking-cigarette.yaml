name: Smoking
description: Lifts a cigarette, draws on it, and breathes out to the side.
tags: [idle, standing, smoking]
mood: relaxed
intensity: 0.25
angles: degrees
loop: true
start:
  hips: {at: [0.04, 0, 0], tilt: -4}
  torso: {tilt: 6}
  rightFoot: {at: [0.15, 0, 0.08], turn: 20}
  leftHand: {at: hip, elbow: 70}
poses:
  away: {rightHand: {at: [0.33, 1.22, 0.24], palm: [-0.6, 0.6, -0.4], aim: [0.4, 0.7, 0.6], fingers: [0.6, 0.05, 0.1, 0.7, 0.8]}}
phases:
  - {name: lift, duration: 1000, body: {rightHand: {at: mouth}, head: {bend: 4}}}
  - {name: draw, duration: 1200, body: {chest: -4, shoulders: 4, face: {ou: 0.5, blink: 0.5}}}
  - {name: lower, duration: 900, pose: away, body: {face: relaxed}}
  - {name: exhale, duration: 900, hold: 700, body: {chest: 1, shoulders: 0, head: {bend: -16, turn: 22}, face: {ou: 0.8}}}
  - {name: settle, duration: 900, hold: 500, body: {head: {bend: 0, turn: 0}, face: neutral}}
  - name: tap the ash
    repeat: 2
    phases:
      - {duration: 160, body: {rightIndexProximal: 30}}
      - {duration: 160, pose: away}
