name: Jump
description: Crouches, jumps straight up and lands softly.
tags: [jump, athletic]
mood: happy
intensity: 0.7
angles: degrees
phases:
  - {name: crouch, duration: 450, body: {knees: 85, hips: {bend: 28}, head: -15, arms: {forward: -35, out: 14}, balance: both}}
  - {name: push, duration: 220, easing: easeIn, body: {knees: 0, feet: {pitch: 35}, hips: {at: [0, 0.02, 0.05], bend: 4}, head: -4, arms: 85}}
  - flight: 0.35
    phases:
      - {body: {knees: 50, arms: {forward: 140, out: 35}}}
      - {body: {knees: 0, feet: {pitch: 25}, hips: {at: [0, 0, 0.03]}, arms: {forward: 60, out: 25}}}
  - {name: land, duration: 260, easing: easeOut, body: {knees: 75, feet: {pitch: 0}, hips: {at: [0, 0, 0], bend: 24}, arms: 40, balance: both}}
  - {duration: 550, pose: rest}
