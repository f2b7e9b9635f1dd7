# What the routes of webhook.yaml start. The worker checks the commit out, and reads the paths there.
apiVersion: refit/v1
kind: Upgrade
cluster: prod
params: {version: v1.34.3, commit: main}
version: ${{ params.version }}
source:
  git: https://git.example.com/platform.git
  ref: ${{ params.commit }}
steps:
  - nodes:
      upgrade: {exec: [./upgrade-node.sh]}
