# Two ways to upgrade to the version that a tag names. Keep one of them in your .gitlab-ci.yml.
.upgrade:
  stage: deploy
  environment: production
  resource_group: prod
  timeout: 6h
  rules:
    - if: $CI_COMMIT_TAG =~ /^v1\./
      when: manual

# Needs only curl, trigger.sh, and REFIT_WEBHOOK_SECRET as a masked and protected variable.
upgrade-through-webhook:
  extends: .upgrade
  image: curlimages/curl:8.11.1
  variables:
    REFIT_WEBHOOK_URL: https://refit.example.com/hooks/ci
  script:
    # A retried job joins the upgrade if it is still going, and otherwise starts it again.
    - ./trigger.sh "gitlab-$CI_JOB_ID" "version=$CI_COMMIT_TAG" "commit=$CI_COMMIT_SHA"

# The runner has refit on PATH and reaches Temporal, so it can run any command as the worker.
upgrade-with-refit-run:
  extends: .upgrade
  tags: [refit]
  variables:
    TEMPORAL_ADDRESS: temporal.example.com:7233
    CLUSTER: prod
  script:
    - refit run upgrade.yaml --set "version=$CI_COMMIT_TAG" --set "commit=$CI_COMMIT_SHA"
  # GitLab has no job summary, so the report is an artifact.
  after_script:
    - refit report "$CLUSTER" --output markdown >report.md
  artifacts:
    when: always
    paths: [report.md]
