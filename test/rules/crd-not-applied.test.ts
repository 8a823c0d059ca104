import { application, chart, crd } from "../support/review.ts";
import { describeRule } from "../support/rule-cases.ts";

const base = chart("charts/web", { "crds/widget.yaml": crd() });
const change = { "charts/web/crds/widget.yaml": crd({ size: "integer", color: "string" }) };

describeRule("crd-not-applied", {
  fires: {
    "an edit under Helm": {
      base,
      change,
      finding: { severity: "warning", file: "charts/web/crds/widget.yaml" },
      says: ["spec.color"],
    },
  },
  silent: {
    "the same under Argo CD": {
      base: { ...base, "apps/web.yaml": application("web", { path: "charts/web" }) },
      change,
    },
  },
});
