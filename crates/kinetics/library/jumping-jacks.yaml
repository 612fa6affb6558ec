name: Jumping jacks
description: Hops with the feet apart and together, arms up and down.
tags: [exercise, jump]
mood: happy
intensity: 0.8
angles: degrees
loop: true
start: {feet: {pitch: 15}, hips: {at: [0, 0, 0.06]}, hands: {fingers: open}}
phases:
  - {duration: 130, easing: easeIn, body: {knees: 25, arms: {out: 30, twist: 15}}}
  - {duration: 260, easing: linear, flight: true, body: {knees: 40, feet: {at: [0.33, 0, 0], turn: 15}, arms: {out: 135, twist: 70}}}
  - {duration: 130, easing: easeOut, body: {knees: 60, arms: {out: 160, twist: 85}}}
  - {duration: 130, easing: easeIn, body: {knees: 40, arms: {out: 135, twist: 70}}}
  - {duration: 260, easing: linear, flight: true, body: {knees: 25, feet: {at: [0.11, 0, 0], turn: 6}, arms: {out: 30, twist: 15}}}
  - {duration: 130, easing: easeOut, body: {knees: 50, arms: {out: 12, twist: 0}}}
