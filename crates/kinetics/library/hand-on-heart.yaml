name: Hand on heart
description: Lays a hand on the heart, touched or grateful.
tags: [gesture, thanks, sincere]
mood: happy
intensity: 0.4
angles: degrees
phases:
  - {duration: 800, body: {rightHand: {at: heart, fingers: open}, face: {happy: 0.5}}}
  - {duration: 600, hold: 600, body: {torso: 7, head: {bend: 12, tilt: 7}}}
  - {duration: 850, pose: rest}
