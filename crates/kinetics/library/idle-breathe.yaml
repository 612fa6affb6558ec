name: Idle, breathing
description: Stands at ease and breathes.
tags: [idle, standing]
mood: neutral
intensity: 0.1
angles: degrees
loop: true
phases:
  - {name: in, duration: 1700, body: {chest: -2.5, head: 1, shoulders: 2.5, arms: {out: 7}}}
  - {name: out, duration: 2300, body: {chest: 0.5, head: 0, shoulders: 0, arms: {out: 8}}}
