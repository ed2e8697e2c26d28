apiVersion: v2
name: qfleet
description: Keeps Kubernetes and OpenShift clusters as app-interface declares them
type: application
# `make dist` replaces both with the release's version.
version: 0.0.0
appVersion: dev
