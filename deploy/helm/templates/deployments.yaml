{{- if and (eq (dig "single_mails" "mode" "" .Values.settings) "queued") (lt (int .Values.worker.replicas) 1) }}
{{- fail "single_mails.mode \"queued\" needs a worker. Set worker.replicas to 1 or more, or choose another mode." }}
{{- end }}
{{- $args := dict
  "web" (list "serve" "--host" "0.0.0.0")
  "worker" (list "worker" "--heartbeat-file" "/tmp/heartbeat")
}}
{{- /* The worker's own loop touches the file. Starting a very large campaign holds it up for a while. */}}
{{- $probes := dict
  "web" (dict "timeoutSeconds" 10 "httpGet" (dict "path" "/health" "port" 8000))
  "worker" (dict "timeoutSeconds" 10 "exec" (dict "command" (list "sh" "-c" "find /tmp/heartbeat -mmin -5 | grep -q .")))
}}
{{- range $role, $its_args := $args }}
{{- $chosen := get $.Values $role }}
{{- $pod := dict "root" $ "role" $role "args" $its_args "resources" $chosen.resources "probe" (get $probes $role) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- include "postroom.labels" $pod | nindent 4 }}
spec:
  replicas: {{ int $chosen.replicas }}
  # A new version migrates the database, which the old one then refuses.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "postroom.labels" $pod | nindent 6 }}
  template: {{- include "postroom.pod" $pod | nindent 4 }}
{{- end }}
