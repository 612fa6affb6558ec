name: Present
description: Sweeps an open hand to the side, to show something.
tags: [gesture, showing, here it is]
mood: happy
intensity: 0.45
angles: degrees
phases:
  - {duration: 550, easing: smooth, body: {leftHand: {at: [0.16, 1.16, 0.3], palm: up, fingers: open}}}
  - {duration: 650, hold: 400, easing: smooth, body: {leftHand: {at: [0.58, 1.22, 0.22], palm: up}, torso: {turn: 10}, look: left, face: {happy: 0.6}}}
  - {duration: 450, hold: 200, body: {look: ahead}}
  - {duration: 750, pose: rest}
