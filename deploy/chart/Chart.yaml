apiVersion: v2
name: leadline
description: Tells reviewers what a merge will do to their Kubernetes clusters, then promotes it.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.28.0-0"
