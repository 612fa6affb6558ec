name: Deep breath
description: Breathes in as the hands rise, and out as they sink.
tags: [gesture, calm, relief]
mood: relaxed
intensity: 0.3
angles: degrees
phases:
  - {duration: 600, easing: smooth, body: {hands: {at: [0.16, 1.02, 0.23], palm: up, fingers: open}}}
  - {duration: 1100, easing: smooth, body: {hands: {at: [0.15, 1.27, 0.25], palm: up}, chest: -8, head: -10, shoulders: 7, face: {relaxed: 1, blink: 1}}}
  - {duration: 500, body: {hands: {palm: down}}}
  - {duration: 1100, body: {hands: {at: [0.17, 1.02, 0.24], palm: down}, chest: 2, head: 4, shoulders: 0}}
  - {duration: 600, pose: rest}
