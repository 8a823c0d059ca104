image:
  repository: acme/leadline
repositories: [acme/gitops]
existingSecret: leadline
