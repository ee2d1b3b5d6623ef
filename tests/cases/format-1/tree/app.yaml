apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {manifest-sync/ignore-fields: /data/generated}
data: {text: "caf\xe9 \N \U0001F350", blank: "", generated: first}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {word: sample-word}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: main
        image: registry.example/web:1
        stdin: false
        ports: [{containerPort: 80}, {containerPort: 53, protocol: UDP}]
        resources: {requests: {cpu: 0.25, memory: 2048Mi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: expired}
spec:
  completions: 0
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: registry.example/job:1}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  generateName: hook-
  annotations: {manifest-sync/hook: pre-sync}
