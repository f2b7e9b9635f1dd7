# Runs an upgrade straight against Temporal, and puts its report in the job summary.
# The runner has refit on PATH and reaches Temporal, so it can run any command as the worker.
name: Upgrade with refit run
on:
  workflow_dispatch:
    inputs:
      version: {description: Kubernetes version, type: string, required: true}
permissions: {contents: read}
jobs:
  upgrade:
    runs-on: self-hosted
    environment: production
    env:
      TEMPORAL_ADDRESS: temporal.example.com:7233
      CLUSTER: prod
    steps:
      - uses: actions/checkout@v5
      - name: Upgrade
        env:
          VERSION: ${{ inputs.version }}
        # Cancelling the job only detaches, and a re-run attaches again.
        run: refit run upgrade.yaml --set "version=$VERSION" --set "commit=$GITHUB_SHA"
      - name: Report
        if: ${{ !cancelled() }}
        run: refit report "$CLUSTER" --output markdown >>"$GITHUB_STEP_SUMMARY"
