name: Dance
description: Bounces from side to side, pumping each arm in turn.
tags: [dance, party, music]
mood: happy
intensity: 0.8
angles: degrees
loop: true
easing: smooth
start: {feet: {at: [0.18, 0, 0], turn: 14}, hands: {fingers: 0.8}, face: happy}
poses:
  dip: {knees: 52, hips: {at: [0, 0, 0], tilt: 0}, torso: {tilt: 0}, head: {bend: 8}, hands: {at: [0.25, 1.25, 0.27]}}
phases:
  - {duration: 260, pose: dip}
  - {duration: 300, body: {knees: 25, hips: {at: [0.08, 0, 0], tilt: -8}, torso: {tilt: 16}, head: -5, leftHand: {at: [0.3, 1.72, 0.2]}}}
  - {duration: 260, pose: dip}
  - {duration: 300, body: {knees: 25, hips: {at: [-0.08, 0, 0], tilt: 8}, torso: {tilt: -16}, head: -5, rightHand: {at: [0.3, 1.72, 0.2]}}}
