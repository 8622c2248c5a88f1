{{- $jobs := list (dict "role" "cleanup" "args" (list "queue" "cleanup") "schedule" .Values.jobs.cleanup) }}
{{- if dig "bounces" "imap" nil .Values.settings }}
{{- $jobs = append $jobs (dict "role" "bounces" "args" (list "bounces" "fetch") "schedule" .Values.jobs.bounces) }}
{{- end }}
{{- if lt (int .Values.worker.replicas) 1 }}
{{- $jobs = append $jobs (dict "role" "mass-mailing" "args" (list "mass-mailing") "schedule" "* * * * *") }}
{{- end }}
{{- range $jobs }}
{{- $pod := set (set . "root" $) "resources" $.Values.jobs.resources }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $.Release.Name }}-{{ .role }}
  labels: {{- include "postroom.labels" $pod | nindent 4 }}
spec:
  schedule: {{ quote .schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template: {{- include "postroom.pod" $pod | nindent 8 }}
{{- end }}
