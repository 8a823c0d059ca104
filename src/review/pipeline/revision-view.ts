import { getOrCreate, unique } from "../../lib/collections.ts";
import { ignoreProblem } from "../../lib/errors.ts";
import type { Source, Target } from "../../model/target.ts";
import type { SideName } from "../discovery/target-tree.ts";
import type { ReleaseSearch, Rendering, RevisionView, TargetResource } from "../rules/rule.ts";
import type { DiscoveredTargets } from "./discovered-targets.ts";

const BUILD_FILE = /(^|\/)(Chart|requirements|kustomization)\.ya?ml$/;
/** A dependency's repository, a remote resource, or a chart or generator that Kustomize runs. */
const NAMES_DOWNLOAD =
  /\brepository["']?: *["']?(https?|oci|@|alias)|(- +|[[,] *)["']?(https?:|git@|ssh:|github\.com)|\b(helmCharts|generators)["']? *:/;

/** Answers rules' questions about one revision, base or head. */
export function createRevisionView(
  { sides, pairs, shared, listPairs }: DiscoveredTargets,
  name: SideName,
): RevisionView {
  const { scanner } = shared;
  const side = sides[name];
  const targets = unique(pairs.map((pair) => pair[name]));
  const byKind = new Map<string, Promise<TargetResource[]>>();
  const secondRenders = new Map<Target, Promise<Rendering>>();
  const listTargets = async (search: ReleaseSearch): Promise<readonly Target[]> => {
    const all = await listPairs(search);
    return all === pairs ? targets : unique(all.map((pair) => pair[name]));
  };
  return {
    tree: side.tree,
    targets,
    omitsReleases: pairs.some(({ deferred }) => deferred),
    listTargets,
    getClusterProfile: (target) => side.getClusterProfile(target),
    listFiles: (target) => side.listFiles(target),
    loadChartFiles: async (target, sourceIndex) =>
      (await side.getPlans(target))[sourceIndex]?.loadChartFiles?.().catch(ignoreProblem),
    mentions: async (target, text) => scanner.mentions(await side.listFiles(target), text),
    mayRender: (target, kinds) => side.mayRender(target, kinds),
    hasUnreadParts: async (target) => {
      if (target.sources.some(isOutsideGit)) return true;
      const files = await side.listFiles(target);
      const buildFiles = files.filter(({ path }) => BUILD_FILE.test(path));
      return files.some(({ path }) => path.endsWith(".tgz")) || scanner.mentions(buildFiles, NAMES_DOWNLOAD);
    },
    render: async (target) => (await side.renderDefault(target)).rendering,
    renderAgain: (target) =>
      getOrCreate(secondRenders, target, async () => {
        const { rendering, served } = await side.renderDefault(target);
        const { varies } = await side.getHints(target);
        return varies ? side.render(target, { apiVersions: served, repeat: true }) : rendering;
      }),
    findObjectsByKind: (kind, among) => {
      if (typeof among === "object") return side.findObjectsByKind(among, kind);
      const search = async (isNear: (target: Target) => boolean): Promise<TargetResource[]> =>
        side.findObjectsByKind((await listTargets({ kinds: [kind], isNear })).filter(isNear), kind);
      return among ? search(among) : getOrCreate(byKind, kind, () => search(() => true));
    },
    findPlainObjects: (kind, naming) => side.findPlainObjects(kind, naming),
  };
}

function isOutsideGit(source: Source): boolean {
  return source.type === "unrenderable" || (source.type === "helm" && !("tree" in source.chart));
}
