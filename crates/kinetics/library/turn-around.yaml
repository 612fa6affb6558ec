name: Turn around
description: Steps round to face the other way.
tags: [locomotion, turn]
mood: neutral
intensity: 0.3
angles: degrees
phases:
  - {duration: 450, body: {leftFoot: {at: [0.12, 0, -0.08], turn: 60}, hips: {at: [0, -0.01, 0.02], turn: 28}, head: {turn: 25}}}
  - {duration: 450, body: {rightFoot: {at: [-0.08, 0, 0.16], turn: -80}, hips: {at: [0, -0.01, 0.1], turn: 70}}}
  - {duration: 450, body: {leftFoot: {at: [-0.03, 0, -0.14], turn: 145}, hips: {at: [-0.03, -0.01, 0.14], turn: 115}}}
  - {duration: 450, body: {rightFoot: {at: [-0.15, 0, -0.08], turn: -174}, hips: {at: [0.03, -0.01, 0.15], turn: 160}}}
  - {duration: 450, body: {leftFoot: {at: [-0.07, 0, -0.08], turn: 186}, hips: {at: [0.04, 0, 0.16], turn: 180}, head: {turn: 0}}}
  - {duration: 300, pose: rest}
