name: Start in surprise
description: Starts back with the hands flung up.
tags: [gesture, surprise, shock]
mood: surprised
intensity: 0.8
angles: degrees
phases:
  - duration: 380
    hold: 900
    body: {hands: {at: [0.36, 1.38, 0.2], palm: forward, aim: [0.3, 1, 0], fingers: open}, shoulders: 12, torso: -12, head: -5, knees: 14, balance: both, face: surprised}
  - {duration: 850, pose: rest}
