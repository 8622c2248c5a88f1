# Prometheus alert rules for the figures that Postroom's senders write.
groups:
  - name: postroom
    rules:
      - alert: PostroomIsNotSending
        # By the freshest sender, so that one of several may be down.
        expr: >-
          max(postroom_queue_oldest_due_seconds) > 15 * 60
          or time() - max(postroom_timestamp_seconds) > 15 * 60
          or absent_over_time(postroom_timestamp_seconds[15m])
        labels:
          severity: critical
        annotations:
          summary: A mail has been due, or no sender has run, for 15 minutes. See `postroom status`.

      - alert: PostroomHasFailedMail
        expr: max by (queue) (postroom_queue_unacknowledged) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Failed entries are waiting for a person. See `postroom queue list --status failed`.
