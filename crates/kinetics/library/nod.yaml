name: Nod
description: Nods twice, to agree or to say yes.
tags: [gesture, yes, agreement]
mood: neutral
intensity: 0.3
angles: degrees
phases:
  - repeat: 2
    phases:
      - {duration: 320, body: {neck: 9, head: 15, face: {happy: 0.25}}}
      - {duration: 340, body: {neck: 0, head: -4}}
  - {duration: 500, pose: rest}
