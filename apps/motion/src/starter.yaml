angles: degrees
phases:
  - name: reach
    duration: 700
    hold: 400
    body:
      rightHand: {at: [0.25, 1.3, 0.4], palm: up, fingers: open}
      knees: 15
      look: rightHand
  - {name: return, duration: 700, pose: rest}
