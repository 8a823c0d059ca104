import { canonicalText } from "../diff/fields.ts";
import { groupOf } from "../model/resource.ts";
import type { DeployerName } from "../model/target.ts";
import { code } from "../model/words.ts";
import { USUAL_POLICY } from "./apply-policy.ts";
import type { Deployer } from "./deployer.ts";

const DEPLOYER_OF: Readonly<Record<string, DeployerName>> = {
  "argoproj.io/ApplicationSet": "argocd",
};

/** These objects deploy more than themselves. Until they can be expanded, an edit to one must not pass as harmless. */
export const unsupported: Deployer = {
  kinds: ["ApplicationSet"],
  declares: ({ apiVersion, kind }) => `${groupOf(apiVersion)}/${kind}` in DEPLOYER_OF,
  async declare({ apiVersion, kind, name, body }, { parent }) {
    const deployer = DEPLOYER_OF[`${groupOf(apiVersion)}/${kind}`] ?? parent.deployer;
    const message = `What ${code(`${kind}/${name}`)} deploys is not rendered: this kind is not supported.`;
    return {
      name,
      deployer,
      cluster: parent.cluster,
      namespace: undefined,
      policy: USUAL_POLICY[deployer],
      sources: [
        {
          type: "unrenderable",
          problem: { kind: "unknown", message },
          settings: canonicalText(body.spec),
          files: [],
        },
      ],
    };
  },
};
