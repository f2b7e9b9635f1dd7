# refit webhook --config examples/webhook/webhook.yaml
# The two routes share one secret to keep the example short. Give each of yours its own.
apiVersion: refit/v1
kind: Webhook
routes:
  # POST /hooks/github: pushing the tag v1.34.3 upgrades the cluster to that version, from the tag's commit.
  - name: github
    provider: github
    secretEnv: REFIT_WEBHOOK_SECRET
    upgrade: upgrade.yaml
    events:
      - {type: push, repository: example/platform, tag: "v1.*"}
    params: {version: tag, commit: commit}

  # POST /hooks/ci with {"version": "v1.34.3", "commit": "…"}, as the jobs in examples/ci send it.
  - name: ci
    provider: bearer
    secretEnv: REFIT_WEBHOOK_SECRET
    upgrade: upgrade.yaml
    params: {version: payload.version, commit: payload.commit}
