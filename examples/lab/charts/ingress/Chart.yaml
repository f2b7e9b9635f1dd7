apiVersion: v2
name: ingress
description: A stand-in for a cluster add-on.
version: 1.0.0
