import { remembered } from "../model/collections.ts";
import type { Target } from "../model/target.ts";
import type { Placed, SideView } from "../rules/rule.ts";
import type { Side } from "./side.ts";

/** What rules may ask of one side. */
export function sideView(side: Side, targets: readonly Target[]): SideView {
  const byKind = new Map<string, Promise<Placed[]>>();
  return {
    tree: side.tree,
    targets,
    clusterOf: (target) => side.clusterOf(target),
    filesOf: (target) => side.files(target),
    render: async (target) => (await side.mainView(target)).rendering,
    objectsOfKind: (kind, among) =>
      among ? side.objectsOfKind(among, kind) : remembered(byKind, kind, () => side.objectsOfKind(targets, kind)),
    objectsInFiles: (kind) => side.objectsInFiles(kind),
  };
}
