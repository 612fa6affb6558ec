name: Confident stance
description: Stands tall, with feet apart and hands on hips.
tags: [idle, standing, confident, proud]
mood: happy
intensity: 0.4
angles: degrees
loop: true
start: {feet: {at: [0.19, 0, 0], turn: 14}, chest: -6, head: -3, hands: {at: hip, elbow: 75}, face: {happy: 0.3}}
phases:
  - {duration: 2000, body: {chest: -8, head: {turn: 6}, hips: {at: [0.015, 0, 0.02]}}}
  - {duration: 2400, body: {chest: -5, head: {turn: -4}, hips: {at: [-0.015, 0, 0.02]}}}
