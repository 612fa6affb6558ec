name: Salute
description: Stands straight and salutes.
tags: [gesture, greeting, obedience]
mood: neutral
intensity: 0.5
angles: degrees
phases:
  - duration: 600
    hold: 1000
    body: {chest: -4, rightHand: {at: [0.22, 1.56, 0.13], on: head, elbow: 55, palm: down, aim: [-1, 0.55, 0], fingers: flat}}
  - {duration: 700, pose: rest}
