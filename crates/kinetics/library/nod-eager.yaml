name: Eager nod
description: Nods quickly, leaning in.
tags: [gesture, yes, agreement, excited]
mood: happy
intensity: 0.6
angles: degrees
phases:
  - {duration: 350, body: {torso: 7, head: -10, elbows: 35, face: {happy: 0.8}}}
  - repeat: 4
    phases:
      - {duration: 190, body: {neck: 8, head: 12}}
      - {duration: 190, body: {neck: 0, head: -9}}
  - {duration: 500, pose: rest}
