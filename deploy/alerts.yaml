# Example Prometheus rules for refit's workers. They assume a scrape job named refit.
# Set the times above your own longest drain, node command and run.
groups:
  - name: refit
    rules:
      - alert: RefitWorkerDown
        expr: up{job="refit"} == 0 or absent(up{job="refit"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A refit worker doesn't answer. Without one nothing is released, and the other alerts are blind.

      - alert: RefitNodeHeldLong
        expr: max by (cluster) (refit_oldest_hold_age_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "A node of {{ $labels.cluster }} has been cordoned for {{ $value | humanizeDuration }}. See: refit status {{ $labels.cluster }}"

      - alert: RefitRunAbandoned
        expr: max by (cluster) (refit_runs_abandoned) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "What a closed run left in {{ $labels.cluster }} is not being repaired. See why with: refit repair {{ $labels.cluster }}"

      - alert: RefitWorkflowBlocked
        expr: max by (cluster) (refit_workflows_blocked) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A workflow of {{ $labels.cluster }} can't go on, and keeps what it holds. Its history in the Web UI has the cause."

      - alert: RefitQuestionUnanswered
        expr: max by (cluster) (refit_question_age_seconds) > 1800
        labels: {severity: warning}
        annotations:
          summary: "The upgrade of {{ $labels.cluster }} waits for an answer. See: refit status {{ $labels.cluster }}"

      - alert: RefitLockedLong
        expr: max by (cluster) (refit_lock_age_seconds) > 86400
        labels: {severity: warning}
        annotations:
          summary: "One run has kept others out of {{ $labels.cluster }} for {{ $value | humanizeDuration }}. It may be paused and forgotten."

      - alert: RefitClusterUnreachable
        expr: max by (cluster) (refit_cluster_up) == 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "No worker can read {{ $labels.cluster }}, so what is held there is unknown."

      - alert: RefitTemporalUnreachable
        expr: refit_temporal_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The worker at {{ $labels.instance }} can't reach Temporal. Runs wait, and keep what they hold."
