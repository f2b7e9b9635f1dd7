# What the routes of webhook.yaml start. Its own paths are read on the worker, from --root.
apiVersion: refit/v1
kind: Upgrade
cluster: prod
params: {version: v1.34.3}
version: ${{ params.version }}
steps:
  - nodes:
      upgrade: {exec: [./upgrade-node.sh]}
