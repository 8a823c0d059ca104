# yaml-language-server: $schema=./leadline.schema.json
releases:
  - { path: deploy/chart, values: "ci/{env}-values.yaml" }
ignore: ["examples/**", "test/**"]
