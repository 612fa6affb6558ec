name: Sigh
description: Breathes in, and lets it all go.
tags: [gesture, weary, resigned]
mood: sad
intensity: 0.3
angles: degrees
phases:
  - {duration: 900, body: {chest: -8, shoulders: 14, head: -10}}
  - {duration: 700, hold: 600, body: {chest: 10, neck: 10, head: 10, shoulders: {up: -6, forward: 8}, arms: {forward: 7, out: 13}, face: {sad: 0.5, blink: 0.6}}}
  - {duration: 850, pose: rest}
