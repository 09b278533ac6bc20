# For "outrigger restore --patches". The recovered schedule stays suspended until its owner has checked the data.
- resources: [backupschedules]
  name: nightly
  patch: |
    - { op: add, path: /spec/suspend, value: true }
