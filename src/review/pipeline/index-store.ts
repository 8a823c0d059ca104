import { inspect } from "node:util";
import { unique } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import { readBuildId } from "../../lib/disk.ts";
import { readCached, readCachedStamp, writeCached } from "../../lib/disk-cache.ts";
import { type Declarations, getInventory } from "../discovery/discover.ts";
import { buildIndex } from "../discovery/index/build-index.ts";
import { hasSameSurroundings, holdsForTree, recordInputs } from "../discovery/index/inputs.ts";
import type { TargetIndex } from "../discovery/index/target-index.ts";
import { listDeployments } from "./deployments.ts";
import type { Sides } from "./revision-renderer.ts";
import type { Workspace } from "./workspace.ts";

/** Fewer targets are discovered about as fast as an index is checked. */
const MIN_TARGETS = 50;

/** Keeps two indexes of a repository on disk: as a rule, one for its target branch and one for the latest other head. */
export class IndexStore {
  readonly #workspace: Workspace;
  readonly #keys: readonly string[];
  /** The key under which the next index is saved. */
  #freeKey: string;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    const { config, assumed, git, limits, allowsHelmfileTemplates } = workspace.shared;
    const cluster = [assumed.kubeVersion, assumed.apiVersions, [...(assumed.facts ?? [])]];
    const settings = digest(
      readBuildId(),
      git.formatSettings(),
      describe(config),
      describe(cluster),
      limits,
      // Those templates are run only in the sandbox.
      allowsHelmfileTemplates && workspace.sandboxPolicy,
    );
    this.#keys = ["first", "second"].map((slot) => digest("index", settings, slot));
    this.#freeKey = this.#keys[0] as string;
  }

  /** An index that holds for both base and head. */
  async find(): Promise<TargetIndex | undefined> {
    const { sides, shared } = this.#workspace;
    if (shared.git.isConsumer) return undefined;
    for (const key of this.#keys) {
      const index = this.#read(key);
      if (!index) continue;
      const holds = ({ tree }: Sides["base"]): Promise<boolean> => holdsForTree(index.inputs, tree, shared);
      if (!(await holds(sides.base)) || !(await hasSameSurroundings(index.inputs, shared))) continue;
      const holdsForHead = await holds(sides.head);
      // Other merge requests have the same base, so an index that holds for it alone must outlive this one's head.
      this.#freeKey = this.#keys.find((other) => (other === key) === holdsForHead) as string;
      if (holdsForHead) return index;
    }
    return undefined;
  }

  /** Whether head, at a glance, is worth a discovery of its own. */
  async mayIndex(): Promise<boolean> {
    const { sides, shared } = this.#workspace;
    // With no base, a whole repository is being checked, and no review of a change is likely to follow.
    if (shared.git.isConsumer || sides.base.tree.listFiles().length === 0) return false;
    return (
      sides.head.tree.listFiles().length >= MIN_TARGETS &&
      (await getInventory(sides.head, shared)).fluxFolders.size === 0
    );
  }

  /** Indexes a discovery of head alone. Nothing else may have read files, or the index would not outlive an edit to them. */
  async create(found: Declarations): Promise<TargetIndex | undefined> {
    const { sides, shared } = this.#workspace;
    const inputs = isWorthIndexing(found) ? await recordInputs(sides.head.tree, shared) : undefined;
    if (!inputs) return undefined;
    const deployments = listDeployments(unique(found.declared.map(({ head }) => head)), shared.git);
    return buildIndex(found, inputs, sides.head, deployments);
  }

  save(index: TargetIndex): void {
    writeCached(this.#workspace.cacheFolder, this.#freeKey, index);
  }

  #read(key: string): TargetIndex | undefined {
    const { cacheFolder, parseMemory } = this.#workspace;
    const stamp = readCachedStamp(cacheFolder, key);
    const known = parseMemory.indexes.get(key);
    if (known?.stamp === stamp) return known.index as TargetIndex;
    const index = readCached<TargetIndex>(cacheFolder, key);
    if (index) parseMemory.indexes.set(key, { stamp, index }, { size: index.inputs.fileIds.size });
    return index;
  }
}

/** Flux's targets look each other up, so listing one costs as much as listing all. Its releases are deferred instead. */
function isWorthIndexing({ roots, declared, inventory }: Declarations): boolean {
  const hasFlux = declared.some(({ head }) => head?.declaration && head.deployer === "flux");
  const hasDistinctIds = new Set(declared.map(({ base, head }) => (head ?? base)?.id)).size === declared.length;
  return (
    Math.max(roots.length, declared.length) >= MIN_TARGETS &&
    !hasFlux &&
    hasDistinctIds &&
    inventory.unreadable.length === 0
  );
}

/** As text, with the sets, maps and patterns that JSON would leave empty. */
function describe(value: unknown): string {
  return inspect(value, {
    depth: null,
    maxArrayLength: null,
    maxStringLength: null,
    breakLength: Number.POSITIVE_INFINITY,
  });
}
