# The platform team's schedule, from which a lost cluster is recovered. Leave out includedNamespaces to take them all.
apiVersion: outrigger.dev/v1
kind: BackupSchedule
metadata:
  name: all
  namespace: outrigger-system
spec:
  schedule: '0 3 * * *'
  rpo: 26h
  retention: { daily: 7, weekly: 4 }
  template:
    includedNamespaces: [ledger]
