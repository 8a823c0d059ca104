import { unique } from "../../../lib/collections.ts";
import { getProblem, type Problem } from "../../../lib/errors.ts";
import { getValue } from "../../../lib/json.ts";
import { code, formatList } from "../../../lib/text.ts";
import type { ClusterId } from "../../../model/cluster.ts";
import { FLUX_DECLARATION_KINDS, isFluxDeclaration } from "../../../model/flux.ts";
import type { Source, Target } from "../../../model/target.ts";
import { USUAL_POLICY } from "../apply-policy.ts";
import type { DeclaredTarget, Deployer } from "../deployer.ts";
import { listIgnoredDrift } from "./ignored-drift.ts";
import { buildKustomizationSource, getKustomizationPolicy } from "./kustomization.ts";
import { ReferenceLookup } from "./lookup.ts";
import { buildReleaseSource, getInstallation, getReleaseNamespace, getReleasePolicy } from "./release.ts";
import { type KustomizationSpec, kustomizationSpec, parseSpec, releaseSpec } from "./schema.ts";
import { applyOwnVariables } from "./self-sync.ts";

/** Turns each Flux Kustomization and HelmRelease into a target. */
export const flux: Deployer = {
  kinds: FLUX_DECLARATION_KINDS,
  declares: isFluxDeclaration,
  isPatch: ({ body }) =>
    [["interval"], ["sourceRef"], ["chartRef"], ["chart", "spec", "sourceRef"]].every(
      (path) => getValue(body, "spec", ...path) === undefined,
    ),
  async declare(resource, context) {
    const { parent } = context;
    const lookup = new ReferenceLookup(resource, context);
    const target: Omit<DeclaredTarget, "sources"> = {
      name: resource.name,
      deployer: "flux",
      cluster: parent.cluster,
      namespace: undefined,
      policy: USUAL_POLICY.flux,
      ignoredDrift: listIgnoredDrift(resource),
    };
    let source: Source;
    try {
      if (resource.kind === "Kustomization") {
        const spec = await applyOwnVariables(parseSpec(resource, kustomizationSpec), lookup);
        target.cluster = getTargetCluster(spec, parent);
        target.policy = getKustomizationPolicy(spec);
        target.namespaceSetup = { creates: false, at: ["spec", "targetNamespace"] };
        source = await buildKustomizationSource(spec, lookup);
      } else {
        const spec = parseSpec(resource, releaseSpec);
        target.cluster = getTargetCluster(spec, parent);
        target.policy = getReleasePolicy(spec, resource);
        target.namespace = getReleaseNamespace(spec, resource);
        target.installation = getInstallation(spec, resource);
        target.namespaceSetup = {
          creates: spec.install.createNamespace === true,
          option: "`spec.install.createNamespace: true`",
          at: ["spec", "targetNamespace"],
        };
        source = await buildReleaseSource(spec, lookup);
      }
    } catch (error) {
      source = { type: "unrenderable", problem: getProblem(error), settings: lookup.formatSettings(), files: [] };
    }
    return {
      ...target,
      sources: [{ ...source, missingInputs: [...(source.missingInputs ?? []), ...findUnresolvedVariables(lookup)] }],
    };
  },
};

function getTargetCluster({ kubeConfig }: Pick<KustomizationSpec, "kubeConfig">, parent: Target): ClusterId {
  const name = (kubeConfig?.secretRef ?? kubeConfig?.configMapRef)?.name;
  return name ? { kind: "kubeconfig", name, from: parent.cluster } : parent.cluster;
}

/** Reports variables that the parent Kustomization could not substitute, since they may be why a render fails. */
function findUnresolvedVariables(lookup: ReferenceLookup): Problem[] {
  const { parent } = lookup.context;
  // A guessed parent stands for an unknown Kustomization, which may have a `postBuild`.
  const mayBeLeft = parent.guess || getValue(parent.declaration?.body, "spec", "postBuild", "substituteFrom");
  if (!mayBeLeft) return [];
  const names = unique([...lookup.formatSettings().matchAll(/\$\{([A-Za-z_]\w*)/g)].map(([, name]) => name)).sort();
  if (names.length === 0) return [];
  const variables = names.map((name) => code(`\${${name}}`));
  const verb = names.length > 1 ? "are" : "is";
  const message = `${formatList(variables, 8)} may be substituted by Flux, and ${verb} left as written.`;
  return [{ kind: "unknown", message, scope: { unseen: "detail", key: message } }];
}
