apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ quote .Release.Name }}
data:
  postroom.toml: {{ toToml .Values.settings | quote }}
{{- if not .Values.volume.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ quote .Release.Name }}
  annotations:
    # It holds mails that are still to be sent.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .Values.volume.accessMode }}]
  {{- with .Values.volume.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.volume.size }} }
{{- end }}
