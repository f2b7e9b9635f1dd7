apiVersion: v2
name: addon
version: 1.0.0
