name: Stamp a foot
description: Stamps a foot, with the fists driven down.
tags: [gesture, anger, tantrum]
mood: angry
intensity: 0.8
angles: degrees
phases:
  - {duration: 450, body: {hands: {fingers: fist}, arms: {out: 16}, elbows: 40, balance: left, face: angry}}
  - {duration: 350, body: {rightFoot: {at: [0.11, 0.26, 0.12]}, elbows: 95, shoulders: 10, balance: left}}
  - {duration: 200, hold: 700, body: {rightFoot: {at: [0.11, 0, 0]}, knees: 24, elbows: 12, arms: {forward: -12, out: 22}, torso: 12, head: 6}}
  - {duration: 700, pose: rest}
