import { discoverTargets } from "../discovery/discover.ts";
import type { TargetPair } from "../discovery/target-tree.ts";
import type { RenderTools } from "../render/tools.ts";
import { type DiscoveryInput, type Workspace, withWorkspace } from "./workspace.ts";

/** Every target of one tree, ready to render. */
export interface DiscoveredTargets extends Workspace {
  pairs: readonly TargetPair[];
}

/** Discovers all the targets of head, and hands them to `work`. They can be rendered only until `work` ends. */
export function withDiscoveredTargets<Result>(
  input: Omit<DiscoveryInput, "base">,
  tools: RenderTools,
  work: (discovered: DiscoveredTargets) => Promise<Result>,
): Promise<Result> {
  return withWorkspace({ ...input, base: input.head }, tools, async (workspace) => {
    const { pairs } = await discoverTargets(workspace.sides, { ...workspace.shared, listsAllReleases: true });
    return work({ ...workspace, pairs });
  });
}
