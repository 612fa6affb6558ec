name: Ask
description: Offers an open hand, and waits for an answer.
tags: [gesture, question, your turn]
mood: neutral
intensity: 0.3
angles: degrees
phases:
  - {duration: 700, hold: 1000, body: {rightHand: {at: [0.25, 1.16, 0.36], palm: up, fingers: open}, torso: 5, head: {tilt: -9, bend: -4}}}
  - {duration: 750, pose: rest}
