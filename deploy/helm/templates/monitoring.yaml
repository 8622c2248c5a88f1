{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  selector:
    matchLabels: {{- include "postroom.labels" (dict "root" . "role" "web") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      authorization:
        credentials: { name: {{ quote .Values.secret }}, key: POSTROOM_METRICS__TOKEN }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec: {{- .Files.Get "alerts.yml" | trim | nindent 2 }}
{{- end }}
