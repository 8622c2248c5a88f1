# Built from deploy/Dockerfile, and pushed to a registry of yours.
image: ""
imagePullSecrets: []

# A Secret of POSTROOM_* variables. It must have POSTROOM_DATABASE_URL.
secret: ""
# A Secret of files, such as DKIM keys. Name them in the settings as /etc/postroom/FILE.
filesSecret: ""

# Becomes postroom.toml. Under web.trusted_proxies, name your ingress's network.
settings: {}

web:
  replicas: 2
  resources:
    requests: { cpu: 250m, memory: 512Mi }

worker:
  # With 0, a CronJob runs mass-mailing each minute.
  replicas: 2
  resources:
    requests: { cpu: "1", memory: 256Mi }

jobs:
  cleanup: "17 3 * * *"
  # Runs if the settings have bounces.imap.
  bounces: "*/5 * * * *"
  resources:
    requests: { cpu: 100m, memory: 256Mi }

# The home folder, which all pods share for payloads and metrics.
volume:
  existingClaim: ""
  storageClassName: ""
  accessMode: ReadWriteMany
  size: 5Gi

ingress:
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# A ServiceMonitor and alert rules for the Prometheus operator. The Secret must have POSTROOM_METRICS__TOKEN.
monitoring:
  enabled: false
  labels: {}
