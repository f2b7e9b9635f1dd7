# Written by refit init. Replace each FILL_IN, or delete what you don't need. Then: refit plan
# Kubernetes v1.33.5-gke.1080000 (GKE), with 1 node.
# Workers by cloud.google.com/gke-nodepool: default-pool (1).
apiVersion: refit/v1
kind: Upgrade
cluster: gke_example_europe-west1_prod
version: v1.35.3  # GKE chooses the suffix
steps:
  # These steps run once for each minor version. refit works the hops out when the run starts.
  - eachMinor:
      steps:
        # Without Terraform, put your own command in this step's place: - run: {exec: [./upgrade-cluster.sh]}
        - terraform:
            dir: FILL_IN  # the folder of the cluster's root module
            vars: {FILL_IN: "${{ version.bare }}"}  # the name of the module's variable for the version
            expect: {controlPlaneVersion: "${{ version }}"}
          validate: {timeout: 1h}
        - soak: {for: 30m}  # end it early with: refit skip
  # Terraform gives no version to a pool with auto_upgrade. So this step has gcloud upgrade each pool that is
  # behind.
  - nodes:
      groupBy: cloud.google.com/gke-nodepool
      upgrade:
        timeout: 3h  # for each pool
        managed:
          start:
            env:
              GKE_PROJECT: example
              GKE_LOCATION: europe-west1
              GKE_CLUSTER: prod
            exec:
              - sh
              - -c
              - |
                set -eu
                in_cluster() { gcloud container "$@" --project="$GKE_PROJECT" --location="$GKE_LOCATION" --quiet; }
                while :; do
                  busy=$(in_cluster operations list --filter='status!=DONE' --format='value(targetLink)')
                  echo "$busy" | grep -Eq "/clusters/$GKE_CLUSTER(/|\$)" || break
                  sleep 5
                done
                in_cluster clusters upgrade "$GKE_CLUSTER" --node-pool="$REFIT_GROUP" --async
