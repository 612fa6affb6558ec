name: Tilt the head
description: Cocks the head, curious.
tags: [gesture, question, curious]
mood: neutral
intensity: 0.25
angles: degrees
phases:
  - {duration: 600, hold: 1000, body: {neck: {tilt: 9}, head: {tilt: 14}, torso: {bend: 4, tilt: 3}, face: {surprised: 0.25}}}
  - {duration: 650, pose: rest}
