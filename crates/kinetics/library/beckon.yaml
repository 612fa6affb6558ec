name: Beckon
description: Calls someone closer with one hand.
tags: [gesture, invitation, come here]
mood: happy
intensity: 0.4
angles: degrees
phases:
  - {duration: 600, body: {rightHand: {at: [0.2, 1.2, 0.42], palm: up, fingers: open}, torso: 4, face: {happy: 0.4}}}
  - repeat: 2
    phases:
      - {duration: 330, body: {rightHand: {at: [0.18, 1.33, 0.27], palm: back, aim: [0, 1, -0.3], fingers: 0.5}}}
      - {duration: 330, body: {rightHand: {at: [0.2, 1.22, 0.4], palm: up, aim: [0, 0.2, 1], fingers: open}}}
  - {duration: 650, pose: rest}
