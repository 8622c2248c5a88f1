{{/* Takes the root and a role. */}}
{{- define "postroom.labels" -}}
app.kubernetes.io/name: postroom
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{/* Every pod. Takes the root, a role, args, resources, and a probe unless it is a job's. */}}
{{- define "postroom.pod" -}}
{{- $values := .root.Values }}
{{- $secret := required "Name a Secret that has POSTROOM_DATABASE_URL in `secret`." $values.secret -}}
metadata:
  labels: {{- include "postroom.labels" . | nindent 4 }}
  annotations:
    # Settings are read at the start, so a change must replace the pod.
    checksum/settings: {{ toToml $values.settings | sha256sum | quote }}
spec:
  restartPolicy: {{ if .probe }}Always{{ else }}Never{{ end }}
  # A Service called postroom would set POSTROOM_PORT, which is refused as an unknown setting.
  enableServiceLinks: false
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 60
  imagePullSecrets: {{ toJson $values.imagePullSecrets }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: { type: RuntimeDefault }
  containers:
    - name: {{ .role }}
      image: {{ required "Name the image that you built in `image`." $values.image | quote }}
      args: {{ toJson .args }}
      envFrom:
        - secretRef: { name: {{ $secret | quote }} }
      env:
        # Without this key no pod starts. Each would otherwise start a database of its own.
        - name: POSTROOM_DATABASE_URL
          valueFrom:
            secretKeyRef: { name: {{ $secret | quote }}, key: POSTROOM_DATABASE_URL }
      resources: {{ toJson .resources }}
      securityContext:
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      {{- with .probe }}
      startupProbe: {{ merge (dict "periodSeconds" 2 "failureThreshold" 300) . | toJson }}
      readinessProbe: {{ toJson . }}
      livenessProbe: {{ toJson . }}
      {{- end }}
      volumeMounts:
        - { name: home, mountPath: /var/lib/postroom }
        - { name: settings, mountPath: /var/lib/postroom/postroom.toml, subPath: postroom.toml }
        - { name: scratch, mountPath: /tmp }
        {{- if $values.filesSecret }}
        - { name: files, mountPath: /etc/postroom }
        {{- end }}
  volumes:
    - name: home
      persistentVolumeClaim:
        claimName: {{ $values.volume.existingClaim | default .root.Release.Name | quote }}
    - name: settings
      configMap: { name: {{ .root.Release.Name | quote }} }
    - name: scratch
      emptyDir: {}
    {{- with $values.filesSecret }}
    - name: files
      secret: { secretName: {{ quote . }} }
    {{- end }}
{{- end }}
