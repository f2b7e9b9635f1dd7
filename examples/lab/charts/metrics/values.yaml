replicas: 2
tag: "1.0"
# A selector that matches no node makes a release that never turns ready.
nodeSelector: {}
