// Reviews as plain data, for tests of what is printed.

export const aChange = (overrides = {}) => ({
  action: "changed",
  apiVersion: "v1",
  kind: "ConfigMap",
  namespace: "default",
  name: "settings",
  fromCrds: false,
  needsApis: [],
  noise: false,
  restarts: false,
  fields: [{ at: ["data", "level"], before: "info", after: "debug", noise: false }],
  ...overrides,
});

export const aTarget = (overrides = {}) => ({
  id: "web",
  name: "web",
  deployer: "helm",
  guessed: false,
  environment: undefined,
  status: "changed",
  changes: [aChange()],
  possibleChanges: [],
  changedFiles: [],
  valuesFiles: [],
  ...overrides,
});

export const aFinding = (overrides = {}) => ({
  rule: "crd-not-applied",
  severity: "warning",
  target: "web",
  targetId: "web",
  headline: "Something is wrong",
  message: "It will not work.",
  fix: "Mend it.",
  ...overrides,
});

export const aReview = (overrides = {}) => ({
  base: "a".repeat(40),
  head: "b".repeat(40),
  targets: [aTarget()],
  targetCount: 1,
  findings: [],
  notices: [],
  failOn: "error",
  renderedWith: ["Helm 4.2.0"],
  ...overrides,
});
