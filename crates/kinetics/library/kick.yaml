name: Front kick
description: Raises a guard, and kicks forward.
tags: [athletic, fight]
mood: angry
intensity: 0.8
angles: degrees
phases:
  - {name: guard, duration: 600, body: {knees: 22, hands: {at: [0.15, 1.36, 0.27], palm: in, fingers: fist}, balance: left}}
  - {name: chamber, duration: 280, body: {rightFoot: {at: [0.05, 0.45, 0.22], pitch: 25}, balance: left}}
  - {name: strike, duration: 240, hold: 80, body: {rightFoot: {at: [0.05, 0.72, 0.72], pitch: -45}, hips: {bend: -14}, head: 10, balance: left}}
  - {duration: 260, body: {rightFoot: {at: [0.05, 0.45, 0.22], pitch: 25}, hips: {bend: 0}, head: 0, balance: left}}
  - {duration: 350, body: {rightFoot: {at: [0.11, 0, 0], pitch: 0}, balance: left}}
  - {duration: 600, pose: rest}
