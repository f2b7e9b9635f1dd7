# The way back from run r1, which ended (succeeded) at 0001-01-01T00:00:00Z.
#
# Goes back:
#   - Release shop/cart, to revision 3.
#   - Release shop/web, to revision 1.
#   - 2 nodes (a, b), to v1.33.4.
#   - Node c, to v1.32.1.
#   - Release shop/db, to revision 7.
#
# Can't be taken back:
#   - The control plane stays at v1.34.3. It was at v1.33.4, and refit never downgrades one.
#   - What ./announce.sh did in step run stays, unless its undo has run.
#   - The run installed release shop/new. To remove it, run: helm uninstall -n shop new
#   - What a chart's hooks did stays, such as a migration. So does the data that a newer version wrote.
#   - Step helm: CRDs of release shop/web were applied
#   - What the commands and hooks of step nodes did to a node stays, apart from its kubelet's version.
#   - What Terraform applied in step terraform stays, with any nodes and releases that it changed. Apply the old configuration yourself.
#   - The snapshot of step snapshot, taken at v1.33.4, stays in /var/backups/a.db on node cp. This file doesn't restore it: refit report has the commands that do.
#
# Look at these before you run it:
#   - "--to=v1.34.3" now reads "--to=v1.32.1".
#   - The command of step nodes must be able to install the version that it is given, even an older one.
#   - "--to=v1.34.3" now reads "--to=v1.33.4".
#   - Check shop must pass after each node. If it fails until all are back, take node out of its when.
#   - Check backup is left out, since going back doesn't wait for its moment.
#   - Check server is left out, since it names a version that the run brought.
apiVersion: refit/v1
kind: Upgrade
cluster: prod
source:
  git: https://example.com/platform
  ref: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  dir: prod
waive: [budget-spent, preset-would-fail step nodes-back, preset-would-fail step nodes-back-2]
validate:
  timeout: 5m
  checks:
    - name: shop
      when: [node, end]
      http:
        url: https://shop.example.com
steps:
  - name: helm-back
    helm:
      releases:
        - name: cart
          namespace: shop
          revision: 3
        - name: web
          namespace: shop
          timeout: 1m
          revision: 1
  - name: nodes-back
    version: v1.32.1
    nodes:
      only: [c]
      downgrade: true
      maxUnavailable: "2"
      drain:
        emptyDir: delete
      upgrade:
        exec: [./up.sh, --to=v1.32.1]
      hooks:
        - at: beforeDrain
          run:
            exec: [./silence.sh]
  - name: nodes-back-2
    version: v1.33.4
    nodes:
      only: [a, b]
      downgrade: true
      maxUnavailable: "2"
      drain:
        emptyDir: delete
      upgrade:
        exec: [./up.sh, --to=v1.33.4]
      hooks:
        - at: beforeDrain
          run:
            exec: [./silence.sh]
  - name: helm-back-2
    helm:
      releases:
        - name: db
          namespace: shop
          revision: 7
