name: Backflip
description: Jumps, tucks, turns over backwards and lands.
tags: [jump, flip, athletic]
mood: happy
intensity: 1
angles: degrees
phases:
  - {name: crouch, duration: 550, body: {knees: 90, hips: {bend: 32}, head: -18, arms: {forward: -40, out: 14}, balance: both}}
  - {name: push, duration: 260, easing: easeIn, body: {knees: 0, feet: {pitch: 35}, hips: {at: [0, 0.02, 0.06], bend: -12}, torso: -10, arms: 125}}
  - flight: 0.6
    easing: linear
    phases:
      - {name: tuck, body: {hips: {bend: -135}, legs: 105, shins: 120, torso: 22, arms: {forward: 60, out: 28}, elbows: 45}}
      - {name: turn, duration: 350, body: {hips: {bend: -245}}}
      - {name: open, body: {knees: 30, feet: {at: [0.11, 0, -0.2], pitch: 20}, hips: {at: [0, 0, -0.25], bend: -332}, torso: 8, elbows: 15}}
  - {name: land, duration: 300, easing: easeOut, body: {knees: 90, feet: {pitch: 0}, hips: {bend: -330}, arms: 85, balance: both}}
  - {duration: 700, pose: rest}
