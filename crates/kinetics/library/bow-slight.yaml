name: Slight bow
description: Inclines politely.
tags: [gesture, thanks, greeting, polite]
mood: neutral
intensity: 0.3
angles: degrees
phases:
  - {duration: 650, hold: 400, body: {hips: {bend: 12}, torso: 10, head: 14, arms: 8, balance: both, face: {happy: 0.3}}}
  - {duration: 800, pose: rest}
