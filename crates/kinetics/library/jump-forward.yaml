name: Long jump
description: Jumps forward from both feet.
tags: [jump, athletic]
mood: neutral
intensity: 0.8
angles: degrees
phases:
  - {name: crouch, duration: 550, body: {knees: 85, hips: {bend: 42}, head: -25, arms: {forward: -40, out: 14}, balance: both}}
  - {name: push, duration: 260, easing: easeIn, body: {knees: 0, feet: {pitch: 45}, hips: {at: [0, -0.04, 0.3], bend: 24}, arms: 110}}
  - flight: 0.22
    phases:
      - {body: {legs: 65, shins: 95, arms: 120}}
      - {body: {feet: {at: [0.11, 0, 1.3], pitch: -8}, hips: {at: [0, -0.12, 1.04]}, arms: 70}}
  - {name: land, duration: 300, easing: easeOut, body: {feet: {pitch: 0}, hips: {at: [0, -0.26, 1.2], bend: 36}, balance: both}}
  - {duration: 650, pose: rest}
