{{- $web := dict "root" . "role" "web" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "postroom.labels" $web | nindent 4 }}
spec:
  selector: {{- include "postroom.labels" $web | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: 8000 }
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ quote $.Release.Name }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ quote $.Release.Name }}, port: { name: http } }
{{- end }}
{{- end }}
