import { unique } from "../../lib/collections.ts";
import { formatPath, isSameValue } from "../../lib/json.ts";
import { basename } from "../../lib/paths.ts";
import type { PinnedService } from "../../model/pin.ts";
import type { Deployment } from "../../model/review.ts";
import type { RenderTools } from "../render/tools.ts";
import type { PinContext } from "../services/context.ts";
import { type FoundServices, findPinnedServices, type ServiceQuery } from "../services/find-services.ts";
import { findIncludedOverlays } from "../services/included-overlays.ts";
import { getServiceName } from "../services/target-groups.ts";
import type { TargetComparison } from "./comparison.ts";
import { listDeployments } from "./deployments.ts";
import { type DiscoveredTargets, withDiscoveredTargets } from "./discovered-targets.ts";
import { type DiscoveryInput, type Workspace } from "./workspace.ts";
import type { InspectInput } from "./inspect.ts";
import type { ReviewTargets } from "./review-targets.ts";

/** Finds services from the targets of one revision. `repository` names one that lies at the top. */
export function searchServices(
  input: InspectInput,
  tools: RenderTools,
  query: ServiceQuery,
  repository: string,
): Promise<FoundServices> {
  return withDiscoveredTargets(input, tools, async (discovered) =>
    findPinnedServices(query, repository, await createPinContext(discovered)),
  );
}

/** What one revision deploys. Nothing is rendered but what declares other targets. */
export function searchDeployments(input: InspectInput, tools: RenderTools): Promise<Deployment[]> {
  return withDiscoveredTargets(input, tools, async ({ pairs }) =>
    listDeployments(unique(pairs.map(({ head }) => head)), input.git),
  );
}

/** The services without versions files whose versions a change may edit. */
export async function findChangedServices(
  { git }: DiscoveryInput,
  workspace: Workspace,
  { listPairs }: ReviewTargets,
  affected: readonly TargetComparison[],
): Promise<PinnedService[]> {
  const targets = affected.filter(mayChangeVersion).map(({ target }) => target);
  if (targets.length === 0) return [];
  // A service's releases in other environments have its name, and the change may not reach them.
  const names = unique(targets.map((target) => getServiceName(target).replace(/\W/g, "\\$&")));
  const pairs = await listPairs({ mentioning: new RegExp(names.join("|"), "i") });
  const context = await createPinContext({ ...workspace, pairs });
  const repository = basename(git.ownAddress ?? "");
  return (await findPinnedServices({ targetIds: targets.map(({ id }) => id) }, repository, context)).services;
}

function mayChangeVersion({ base, head, changes, inputs = [], changedFiles }: TargetComparison): boolean {
  if (!head) return false;
  if (!base || inputs.length > 0 || changedFiles.length === 0) return true;
  if (!isSameValue(base.target.declaration?.body, head.target.declaration?.body)) return true;
  if (changedFiles.some((path) => /(^|\/)(Chart|requirements|kustomization|helmfile)\.ya?ml$/i.test(path))) return true;
  return changes.some(({ fields }) => fields.some(({ at }) => /image|chart/i.test(formatPath(at))));
}

export async function createPinContext({ sides, pairs, shared }: DiscoveredTargets): Promise<PinContext> {
  const targets = unique(pairs.map(({ head }) => head));
  const context = { config: shared.config, revision: sides.head, targets, reader: shared.reader, objects: new Map() };
  return { ...context, targets: [...targets, ...(await findIncludedOverlays(targets, context))] };
}
