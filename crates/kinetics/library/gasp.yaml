name: Gasp
description: Claps both hands to the cheeks.
tags: [gesture, surprise, amazed]
mood: surprised
intensity: 0.65
angles: degrees
phases:
  - duration: 520
    hold: 1000
    body: {hands: {at: [0.1, 1.45, 0.12], on: head, palm: in, aim: [0.25, 1, -0.3], fingers: open}, shoulders: 6, torso: -6, face: {surprised: 1, oh: 0.6}}
  - {duration: 850, pose: rest}
