import { getOrCreate, unique } from "../../lib/collections.ts";
import { ignoreProblem } from "../../lib/errors.ts";
import type { Target, TargetOutline } from "../../model/target.ts";
import type { SideName } from "../discovery/target-tree.ts";
import type { Rendering, RevisionView, TargetResource, TargetSearch } from "../rules/rule.ts";
import type { ReviewTargets } from "./review-targets.ts";
import type { Workspace } from "./workspace.ts";

/** Answers rules' questions about one revision, base or head. */
export function createRevisionView({ sides, shared }: Workspace, targets: ReviewTargets, name: SideName): RevisionView {
  const side = sides[name];
  const byKind = new Map<string, Promise<TargetResource[]>>();
  const secondRenders = new Map<Target, Promise<Rendering>>();
  const listTargets = async (search: TargetSearch): Promise<readonly Target[]> =>
    unique((await targets.listPairs(search)).map((pair) => pair[name]));
  const findObjects = async (kind: string, isNear: (target: TargetOutline) => boolean): Promise<TargetResource[]> =>
    side.findObjectsByKind((await listTargets({ kinds: [kind], isNear })).filter(isNear), kind);
  return {
    tree: side.tree,
    listedTargets: unique(targets.pairs.map((pair) => pair[name])),
    listTargets,
    getClusterProfile: (target) => side.getClusterProfile(target),
    listFiles: (target) => side.listFiles(target),
    loadChartFiles: async (target, sourceIndex) =>
      (await side.getPlans(target))[sourceIndex]?.loadChartFiles?.().catch(ignoreProblem),
    mentions: async (target, text) => shared.scanner.mentions(await side.listFiles(target), text),
    mayRender: (target, kinds) => side.mayRender(target, kinds),
    hasUnreadParts: (target) => side.hasUnreadParts(target),
    render: async (target) => (await side.renderDefault(target)).rendering,
    renderAgain: (target) =>
      getOrCreate(secondRenders, target, async () => {
        const { rendering, served } = await side.renderDefault(target);
        const { varies } = await side.getHints(target);
        return varies ? side.render(target, { apiVersions: served, repeat: true }) : rendering;
      }),
    findObjectsByKind: (kind, among) => {
      if (typeof among === "object") return side.findObjectsByKind(among, kind);
      return among ? findObjects(kind, among) : getOrCreate(byKind, kind, () => findObjects(kind, () => true));
    },
    findPlainObjects: (kind, naming) =>
      side.findPlainObjects(kind, naming ? ({ kinds }) => kinds.includes(naming) : undefined),
  };
}
