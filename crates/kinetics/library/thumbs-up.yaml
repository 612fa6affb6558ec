name: Thumbs up
description: Gives a thumbs up.
tags: [gesture, yes, approval, well done]
mood: happy
intensity: 0.5
angles: degrees
phases:
  - {duration: 500, body: {rightHand: {at: [0.22, 1.25, 0.28], palm: in, fingers: thumbsUp}, face: {happy: 0.8}}}
  - {duration: 300, hold: 900, easing: overshoot, body: {rightHand: {at: [0.23, 1.3, 0.4], palm: in, aim: [0, 0.2, 1]}, head: {tilt: -6}}}
  - {duration: 700, pose: rest}
