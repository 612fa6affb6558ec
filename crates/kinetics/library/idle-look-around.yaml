name: Idle, looking around
description: Stands and glances to each side.
tags: [idle, standing, curious]
mood: neutral
intensity: 0.2
angles: degrees
loop: true
phases:
  - {duration: 900, hold: 1100, body: {look: left, torso: {turn: 8}}}
  - {duration: 1300, hold: 1000, body: {look: right, torso: {turn: -8}}}
  - {duration: 900, hold: 2000, body: {look: ahead, torso: {turn: 0}}}
layers:
  - {use: idle-breathe, additive: true}
