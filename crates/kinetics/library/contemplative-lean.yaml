name: Contemplative lean
description: Leans on one leg, chin in hand, lost in thought.
tags: [idle, standing, thinking]
mood: relaxed
intensity: 0.25
angles: degrees
loop: true
start:
  rightFoot: {at: [0.16, 0, 0.14], turn: 25}
  hips: {at: [0.06, 0, 0.01], tilt: -6}
  torso: {tilt: 11, bend: 5}
  head: {bend: 8, tilt: -9}
  leftHand: {at: [-0.03, 1.07, 0.17], palm: back, aim: in, fingers: cupped}
  rightHand: {at: chin, fingers: 0.7}
phases:
  - {duration: 2600, hold: 600, body: {head: {turn: 9, bend: 4}, eyes: {bend: -10, turn: 14}}}
  - {duration: 2600, hold: 600, body: {head: {turn: -5, bend: 9}, eyes: {bend: 8, turn: -6}}}
