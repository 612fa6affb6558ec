name: Idle, hands behind the back
description: Waits with both hands behind the back, rocking a little.
tags: [idle, standing, patient]
mood: relaxed
intensity: 0.15
angles: degrees
loop: true
start: {shoulders: {forward: -10}, chest: -3, hands: {at: back}}
phases:
  - {duration: 2000, body: {hips: {at: [0, 0, 0.04]}, head: 2}}
  - {duration: 2000, body: {hips: {at: [0, 0, 0]}, head: -2}}
