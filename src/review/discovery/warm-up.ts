import { filterAsync, groupBy } from "../../lib/collections.ts";
import type { FileTree, TreeFile } from "../../model/files.ts";
import type { Target } from "../../model/target.ts";
import type { DiscoveryDependencies, Revision } from "./revision.ts";
import { takeInventory } from "./standalone/inventory.ts";
import { createStandaloneFinder } from "./standalone/targets.ts";
import { TargetResolver } from "./target-resolver.ts";

/** A smaller repository is scanned in less time than one render takes. */
const MIN_FILES = 1000;
/** Roots mostly lie apart from the many files that they deploy. */
const MAX_SHARE_OF_ROOTS = 0.2;

/**
 * Starts the renders that discovery is likely to need, so that they run while the rest of the repository is scanned.
 * Discovery then finds them done. `finished` never fails, since discovery meets the same faults and reports them.
 */
export async function warmUp(
  side: Revision,
  dependencies: DiscoveryDependencies,
): Promise<{ finished: Promise<unknown> }> {
  const roots = side.tree.listFiles().length >= MIN_FILES ? await findLikelyRoots(side, dependencies) : [];
  const rendering = Promise.allSettled(roots.map((root) => side.renderDefault(root)));
  // The scan leaves this process no time to start a render, so it waits for the first.
  await Promise.race([rendering, dependencies.toolRunner.waitForStart()]);
  const resolver = new TargetResolver({ base: side, head: side }, dependencies);
  return { finished: Promise.allSettled([rendering, resolver.findDeclaredByFiles()]) };
}

async function findLikelyRoots(side: Revision, dependencies: DiscoveryDependencies): Promise<Target[]> {
  const { config } = dependencies;
  const inventory = await takeInventory(side.tree, config, dependencies, listFilesOfSmallFolders(side.tree));
  const builds = createStandaloneFinder(inventory, inventory, config)({ has: () => true }).map(({ target }) => target);
  // How a Flux folder is built depends on the rest of the repository.
  return filterAsync(
    builds.filter(({ deployer, guess }) => deployer !== "flux" && guess !== "variant"),
    (target) => side.mayRender(target, ["Application", "ApplicationSet"]),
  );
}

function listFilesOfSmallFolders(tree: FileTree): TreeFile[] {
  const files = tree.listFiles();
  const byTopFolder = groupBy(files, ({ path }) => path.slice(0, path.indexOf("/") + 1));
  // A chart at the top of the repository has its files everywhere.
  byTopFolder.delete("");
  return [...byTopFolder.values()].filter(({ length }) => length <= files.length * MAX_SHARE_OF_ROOTS).flat();
}
