name: Shake the head
description: Shakes the head, to say no.
tags: [gesture, no, disagreement]
mood: neutral
intensity: 0.35
angles: degrees
phases:
  - repeat: 3
    phases:
      - {duration: 280, body: {neck: {turn: 10}, head: {turn: 16, bend: 5}}}
      - {duration: 280, body: {neck: {turn: -10}, head: {turn: -16}}}
  - {duration: 450, pose: rest}
