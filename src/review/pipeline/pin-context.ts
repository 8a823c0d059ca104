import { flatMapAsync, unique } from "../../lib/collections.ts";
import { basename } from "../../lib/paths.ts";
import { escapeRegExp } from "../../lib/text.ts";
import { getEditablePath } from "../../model/files.ts";
import type { TargetOutline } from "../../model/target.ts";
import type { PinContext } from "../services/context.ts";
import { findIncludedOverlays } from "../services/included-overlays.ts";
import { mayBeInService } from "../services/target-groups.ts";
import type { DiscoveredTargets } from "./discovered-targets.ts";
import type { ReviewTargets } from "./review-targets.ts";
import type { Workspace } from "./workspace.ts";

/** A context with the targets of those services, and with all others that share a file with them. */
export async function createServiceContext(
  names: readonly string[],
  workspace: Workspace,
  { listPairs }: ReviewTargets,
): Promise<PinContext> {
  const isWanted = (target: TargetOutline): boolean => mayBeInService(target, names);
  // A Flux Kustomization may have any name, and its text tells whether it holds a release of these.
  const mentioning = new RegExp(names.map((name) => escapeRegExp(basename(name))).join("|"), "i");
  const own = await listPairs({ isNear: (target) => target.deployer === "flux" || isWanted(target), mentioning });
  const wanted = unique(own.map(({ head }) => head)).filter(isWanted);
  // A version may be written in what a parent reads.
  const withParents = unique(wanted.flatMap((target) => [target, target.parent, target.parent?.parent]));
  const files = await flatMapAsync(withParents, (target) => workspace.sides.head.listFiles(target));
  const sharing = await listPairs({ reading: unique(files.map(getEditablePath)) });
  return createPinContext({ ...workspace, pairs: sharing.length > own.length ? sharing : own });
}

export async function createPinContext({ sides, pairs, shared }: DiscoveredTargets): Promise<PinContext> {
  const targets = unique(pairs.map(({ head }) => head));
  const context = { config: shared.config, revision: sides.head, targets, reader: shared.reader, objects: new Map() };
  return { ...context, targets: [...targets, ...(await findIncludedOverlays(targets, context))] };
}
