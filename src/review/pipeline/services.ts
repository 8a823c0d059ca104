import { unique } from "../../lib/collections.ts";
import { formatPath, isSameValue } from "../../lib/json.ts";
import { basename } from "../../lib/paths.ts";
import { isSameName } from "../../lib/text.ts";
import type { PinnedService } from "../../model/pin.ts";
import type { Deployment } from "../../model/review.ts";
import type { RenderTools } from "../render/tools.ts";
import { type FoundServices, findPinnedServices, isGlob, type ServiceQuery } from "../services/find-services.ts";
import { getServiceName } from "../services/target-groups.ts";
import type { TargetComparison } from "./comparison.ts";
import { listDeployments } from "./deployments.ts";
import type { InspectInput } from "./inspect.ts";
import { createPinContext, createServiceContext } from "./pin-context.ts";
import { findReviewTargets, type ReviewTargets } from "./review-targets.ts";
import { findServiceOverview } from "./service-overview.ts";
import { type DiscoveryInput, type Workspace, withWorkspace } from "./workspace.ts";

/** Finds services from the targets of one revision. `repository` names one that lies at the top. */
export function searchServices(
  input: InspectInput,
  tools: RenderTools,
  query: ServiceQuery,
  repository: string,
): Promise<FoundServices> {
  const { names = [] } = query;
  return withReviewTargets(input, tools, async (workspace, targets) => {
    if (!query.names && !query.paths && !query.targetIds) return findServiceOverview(workspace, targets, repository);
    if (names.length > 0 && !query.paths && !names.some(isGlob)) {
      const found = await findPinnedServices(query, repository, await createServiceContext(names, workspace, targets));
      const known = [
        ...found.services.map(({ name }) => name),
        ...targets.outlines.map(({ environment }) => environment),
      ];
      // Any other word may be an image's name, or misspelt, and then all services count.
      if (names.every((word) => known.some((name) => isSameName(name, word)))) return { ...found, allNames: [] };
    }
    return findPinnedServices(
      query,
      repository,
      await createPinContext({ ...workspace, pairs: await targets.listPairs({}) }),
    );
  });
}

/** What one revision deploys. Nothing is rendered but what declares other targets. */
export function searchDeployments(input: InspectInput, tools: RenderTools): Promise<Deployment[]> {
  return withReviewTargets(input, tools, async (_workspace, { pairs, listPairs, deployments }) =>
    pairs.some(({ deferred }) => deferred)
      ? listDeployments(unique((await listPairs({})).map(({ head }) => head)), input.git)
      : deployments,
  );
}

function withReviewTargets<Result>(
  input: InspectInput,
  tools: RenderTools,
  work: (workspace: Workspace, targets: ReviewTargets) => Promise<Result>,
): Promise<Result> {
  return withWorkspace({ ...input, base: input.head }, tools, async (workspace) =>
    work(workspace, await findReviewTargets(workspace)),
  );
}

/** The services without versions files whose versions a change may edit. */
export async function findChangedServices(
  { git }: DiscoveryInput,
  workspace: Workspace,
  found: ReviewTargets,
  affected: readonly TargetComparison[],
): Promise<PinnedService[]> {
  const targets = affected.filter(mayChangeVersion).map(({ target }) => target);
  if (targets.length === 0) return [];
  const context = await createServiceContext(unique(targets.map(getServiceName)), workspace, found);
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
