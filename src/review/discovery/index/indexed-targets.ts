import pLimit from "p-limit";
import { filterAsync, flatMapAsync, getOrCreate, groupBy, mapAsync, unique } from "../../../lib/collections.ts";
import { MachineError } from "../../../lib/errors.ts";
import { code } from "../../../lib/text.ts";
import type { FileTree, TreeFile } from "../../../model/files.ts";
import { getOutline, type Target, type TargetOutline } from "../../../model/target.ts";
import type { TargetSearch } from "../../rules/rule.ts";
import { isAffected } from "../affected.ts";
import { hasWorkingSide, listClaimedPaths } from "../claims.ts";
import type { DiscoveryDependencies, Revisions } from "../revision.ts";
import type { Inventory } from "../standalone/inventory.ts";
import { createStandalonePairFinder, listUnclaimed, type StandalonePairs } from "../standalone/pairs.ts";
import type { ClaimedPaths } from "../standalone/targets.ts";
import { TargetResolver } from "../target-resolver.ts";
import { flattenTree, type TargetPair, type TargetTree } from "../target-tree.ts";
import { digestChildren } from "./build-index.ts";
import type { IndexedTarget, SavedInventory, TargetIndex } from "./target-index.ts";

/** The targets of a review, of which the declared ones are listed from an index only as they are needed. */
export class IndexedTargets {
  readonly #findStandalone: (claimedPaths: ClaimedPaths) => StandalonePairs;
  /** Known once `listReaders` has run. */
  standalone: TargetPair[] = [];
  readonly #index: TargetIndex;
  readonly #sides: Revisions;
  readonly #resolver: TargetResolver;
  readonly #entries: ReadonlyMap<string, IndexedTarget>;
  /** The standalone targets as they are before any file is claimed, which is how they are followed. */
  readonly #roots: ReadonlyMap<string, TargetTree>;
  readonly #rootsWithLookups: ReadonlySet<string | undefined>;
  readonly #listed = new Map<string, TargetTree>();
  /** Two searches must not list one target twice. */
  readonly #inTurn = pLimit(1);

  constructor(index: TargetIndex, sides: Revisions, dependencies: DiscoveryDependencies) {
    this.#index = index;
    this.#sides = sides;
    this.#resolver = new TargetResolver(sides, dependencies);
    this.#entries = new Map(index.declared.map((entry) => [entry.id, entry]));
    const [base, head] = [sides.base, sides.head].map(({ tree }) => restoreInventory(index.inventory, tree));
    this.#findStandalone = createStandalonePairFinder(base as Inventory, head as Inventory, dependencies.config);
    const roots = this.#findStandalone(new Set()).pairs;
    for (const target of unique(roots.flatMap((pair) => [pair.base, pair.head])))
      target.cluster = index.joinedClusters.get(target.id) ?? target.cluster;
    this.#roots = new Map(roots.map((pair) => [pair.head?.id ?? "", { ...pair, children: [] }]));
    const needy = index.declared.filter(({ needsNeighbours }) => needsNeighbours);
    this.#rootsWithLookups = new Set(needy.map((entry) => this.#listAncestry(entry)[0]?.parentId));
  }

  get outlines(): TargetOutline[] {
    return [...unique(this.standalone.map(({ head }) => head)).map(getOutline), ...this.#index.declared];
  }

  /**
   * Lists the targets that read one of the paths. Undefined if the index turns out not to hold: a download or a random
   * value has changed what is declared.
   */
  async listReaders(paths: readonly string[]): Promise<TargetPair[] | undefined> {
    const { declared, standaloneReaders, volatileRoots } = this.#index;
    for (const [id, children] of volatileRoots) {
      if (!(await this.#declaresSame(this.#roots.get(id)?.head, children))) return undefined;
    }
    // A parent comes first, so that it is known to be unchanged before its children are looked for.
    for (const entry of declared.filter(({ volatileChildren }) => volatileChildren)) {
      const [pair] = await this.#list([entry]);
      if (!(await this.#declaresSame(pair?.head, entry.volatileChildren))) return undefined;
    }
    const entries = this.#findReaders(paths);
    const found = unique(await this.#list(entries));
    if (found.length < entries.length) return undefined;
    this.standalone = listUnclaimed(this.#findStandalone, await this.#listClaims(found), [...this.#roots.values()]);
    const ids = new Set(paths.flatMap((path) => standaloneReaders.get(path) ?? []));
    return [...this.standalone.filter(({ head }) => ids.has(head?.id ?? "")), ...found];
  }

  /** The standalone targets, the ones that are listed so far, and all others that may fit the search. */
  async listPairs(search?: TargetSearch): Promise<TargetPair[]> {
    const { declared } = this.#index;
    const candidates = search?.reading ? this.#findReaders(search.reading) : declared;
    const wanted = search ? candidates.filter((entry) => mayMatch(entry, search)) : [];
    const lost = wanted[(await this.#list(wanted)).indexOf(undefined)];
    if (lost)
      throw new MachineError(
        `${code(lost.id)} could not be listed again. Try once more, with an empty cache if that fails.`,
      );
    return [...this.standalone, ...unique(declared.map(({ id }) => this.#listed.get(id)))];
  }

  #findReaders(paths: readonly string[]): IndexedTarget[] {
    const { declared, readers } = this.#index;
    const positions = unique(paths.flatMap((path) => readers.get(path) ?? [])).sort((a, b) => a - b);
    return positions.map((position) => declared[position] as IndexedTarget);
  }

  /** An affected target that renders on neither side claims no files. */
  async #listClaims(readers: readonly TargetPair[]): Promise<ClaimedPaths> {
    const sides = this.#sides;
    const broken = await filterAsync(
      readers,
      async (pair) => (await isAffected(pair, sides)) && !(await hasWorkingSide(pair, sides)),
    );
    const lost = groupBy(await flatMapAsync(broken, (pair) => listClaimedPaths(pair, sides)), String);
    return { has: (path) => (this.#index.claimCounts.get(path) ?? 0) > (lost.get(path)?.length ?? 0) };
  }

  async #declaresSame(target: Target | undefined, children: string | undefined): Promise<boolean> {
    return target !== undefined && (await digestChildren(target, this.#sides.head)) === children;
  }

  /** Undefined stands for a target that is not found again, as when its parent fails to render this time. */
  async #list(entries: readonly IndexedTarget[]): Promise<(TargetTree | undefined)[]> {
    if (entries.some(({ id }) => !this.#listed.has(id))) await this.#inTurn(() => this.#listMissing(entries));
    return entries.map(({ id }) => this.#listed.get(id));
  }

  /** Goes down from the roots, a level at a time. */
  async #listMissing(entries: readonly IndexedTarget[]): Promise<void> {
    const chains = entries.map((entry) => this.#listAncestry(entry));
    for (let depth = 0; chains.some(({ length }) => length > depth); depth += 1) {
      const missing = unique(chains.map((chain) => chain[depth])).filter(({ id }) => !this.#listed.has(id));
      await mapAsync([...groupBy(missing, ({ parentId }) => parentId)], async ([parentId, children]) => {
        for (const pair of await this.#resolveChildren(parentId, children, depth)) this.#add(pair);
      });
    }
  }

  async #resolveChildren(
    parentId: string | undefined,
    children: readonly IndexedTarget[],
    depth: number,
  ): Promise<TargetTree[]> {
    const resolver = this.#resolver;
    if (parentId === undefined) {
      const pairs = await resolver.findDeclaredByFiles(new Set(children.map(({ entryPoint }) => entryPoint)));
      return flatMapAsync(pairs, async (pair) => {
        const entry = this.#entries.get(pair.head?.id ?? "");
        if (!entry || this.#listed.has(entry.id)) return [];
        for (const target of unique([pair.base, pair.head]))
          Object.assign(target, { name: entry.name, environment: entry.environment });
        return flattenTree(await resolver.expand(pair));
      });
    }
    const parent = (depth === 0 ? this.#roots : this.#listed).get(parentId);
    if (!parent) return [];
    if (depth === 0 && this.#rootsWithLookups.has(parentId))
      return (await resolver.expand(parent)).children.flatMap(flattenTree);
    return resolver.resolveChildren(parent, new Set(children.map(({ declaredAs }) => declaredAs)));
  }

  #add(pair: TargetTree): void {
    const entry = this.#entries.get(pair.head?.id ?? "");
    if (entry) getOrCreate(this.#listed, entry.id, () => pair);
  }

  /** From the topmost declared target down to `entry`. */
  #listAncestry(entry: IndexedTarget): IndexedTarget[] {
    const parent = entry.isBelowStandalone ? undefined : this.#entries.get(entry.parentId ?? "");
    return [...(parent ? this.#listAncestry(parent) : []), entry];
  }
}

function mayMatch(entry: IndexedTarget, { isNear, kinds, includesDownloads, readsSecrets }: TargetSearch): boolean {
  if (readsSecrets) return false;
  const held = includesDownloads && entry.hasUnreadParts ? undefined : entry.kinds;
  // Most targets lack the kind, and that is quicker to see than where they are.
  if (kinds && held !== undefined && !kinds.some((kind) => held.includes(kind) && held.split(" ").includes(kind)))
    return false;
  return isNear?.(entry) ?? true;
}

function restoreInventory(saved: SavedInventory, tree: FileTree): Inventory {
  // A manifest may be a link, and is then listed under the link's own path.
  const restore = (path: string): TreeFile => {
    const file = tree.getFile(path) as TreeFile;
    return file.path === path ? file : { ...file, path };
  };
  const [kustomizations, manifests] = [saved.kustomizations.map(restore), saved.manifests.map(restore)];
  return { ...saved, tree, kustomizations, manifests, unreadable: [] };
}
