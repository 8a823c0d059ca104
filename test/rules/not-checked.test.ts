import { application, chart } from "../support/review.ts";
import { describeRule } from "../support/rule-cases.ts";

const TEMPLATES = "https://git.example.com/acme/templates.git";
const at = (targetRevision) => ({
  "apps/web.yaml": application("web", { repoURL: TEMPLATES, path: "charts/web", targetRevision }),
});
const bump = { base: at("v1"), change: at("v2") };

describeRule("not-checked", {
  fires: {
    "a chart in a repository out of reach": {
      ...bump,
      finding: { severity: "warning", target: "web" },
      says: ["acme/templates"],
    },
  },
  silent: {
    "the same, within reach": { ...bump, repositories: { [TEMPLATES]: { v1: chart(), v2: {} } } },
  },
});
