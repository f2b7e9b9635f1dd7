apiVersion: v2
name: metrics
description: A stand-in for a cluster add-on.
version: 1.0.0
