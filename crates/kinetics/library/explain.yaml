name: Explain
description: Talks with both hands.
tags: [gesture, talking, explanation]
mood: neutral
intensity: 0.4
angles: degrees
easing: smooth
phases:
  - {duration: 600, body: {hands: {at: [0.17, 1.15, 0.28], palm: in, fingers: open}}}
  - {duration: 500, body: {hands: {at: [0.35, 1.17, 0.27], palm: [-0.4, 1, 0]}, head: {bend: -3, tilt: 4}}}
  - {duration: 500, body: {hands: {at: [0.16, 1.2, 0.3], palm: in}, head: {bend: 5, tilt: 0}}}
  - {duration: 600, body: {hands: {at: [0.32, 1.13, 0.3], palm: up}, head: {bend: -2, tilt: -4}}}
  - {duration: 800, pose: rest}
