name: Sad walk
description: Trudges along with a hanging head.
tags: [locomotion, walk, tired]
mood: sad
intensity: 0.4
angles: degrees
use: basic-walk
speed: 0.8
loop: true
layers:
  - loop: true
    only: upperBody
    weight: 0.8
    body: {torso: 18, neck: 20, head: 16, shoulders: {forward: 14, up: -5}, arms: {forward: 12, out: 12}, face: sad}
