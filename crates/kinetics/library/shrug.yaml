name: Shrug
description: Lifts the shoulders and turns up the palms.
tags: [gesture, unsure, do not know]
mood: neutral
intensity: 0.4
angles: degrees
phases:
  - {duration: 600, hold: 700, body: {shoulders: 22, hands: {at: [0.42, 1.2, 0.2], palm: up, aim: [1, 0.1, 0.7], fingers: open}, head: {tilt: 11}}}
  - {duration: 750, pose: rest}
