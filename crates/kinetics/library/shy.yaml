name: Shy
description: Looks down and twists, a hand at the cheek and a heel raised.
tags: [gesture, embarrassed, flattered]
mood: happy
intensity: 0.35
angles: degrees
phases:
  - duration: 800
    body:
      leftHand: {at: ear}
      rightHand: {at: belly}
      rightFoot: {pitch: 25, knee: -10}
      hips: {at: [0.04, 0, 0]}
      head: {bend: 16, tilt: 10}
      face: {happy: 0.5}
  - {duration: 550, body: {torso: {turn: 14}}}
  - {duration: 650, body: {torso: {turn: -12}}}
  - {duration: 850, pose: rest}
