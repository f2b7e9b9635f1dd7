# Starts an upgrade through refit webhook and polls it. The runner needs only curl and the route's secret.
# Copy this file to .github/workflows, and trigger.sh to the top of the repository.
name: Upgrade through the webhook
on:
  workflow_dispatch:
    inputs:
      version: {description: Kubernetes version, type: string, required: true}
permissions: {contents: read}
jobs:
  upgrade:
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v5
      - name: Upgrade
        # The input goes through the environment, so that the shell never reads it as code.
        env:
          REFIT_WEBHOOK_URL: https://refit.example.com/hooks/ci
          REFIT_WEBHOOK_SECRET: ${{ secrets.REFIT_WEBHOOK_SECRET }}
          VERSION: ${{ inputs.version }}
        # A re-run joins the upgrade if it is still going, and otherwise starts it again.
        run: ./trigger.sh "github-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT" "version=$VERSION" "commit=$GITHUB_SHA"
