# A database with a volume, backed up each night and drilled each Sunday.
apiVersion: v1
kind: Namespace
metadata: { name: ledger }
---
apiVersion: v1
kind: Secret
metadata: { name: db, namespace: ledger }
stringData: { password: only-an-example }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db, namespace: ledger }
spec:
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec:
      containers:
        - name: postgres
          image: postgres:17
          env:
            - { name: PGDATA, value: /data/postgres }
            - { name: POSTGRES_PASSWORD, valueFrom: { secretKeyRef: { name: db, key: password } } }
          volumeMounts: [{ name: data, mountPath: /data }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
---
apiVersion: outrigger.dev/v1
kind: BackupSchedule
metadata: { name: nightly, namespace: ledger }
spec:
  schedule: '0 2 * * *'
  timeZone: Europe/Berlin
  template:
    hooks:
      resources:
        - name: checkpoint
          labelSelector: { matchLabels: { app: db } }
          pre: [{ exec: { command: [psql, -U, postgres, -c, CHECKPOINT] } }]
  retention: { last: 3, daily: 7, weekly: 4, monthly: 6 }
  rpo: 26h
  drill: { schedule: '0 5 * * 0' }
