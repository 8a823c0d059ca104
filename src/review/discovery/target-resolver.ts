import { flatMapAsync, getOrCreate, groupBy, mapAsync, unique } from "../../lib/collections.ts";
import { hasNewBlindSpot, type Problem, UserError } from "../../lib/errors.ts";
import { createPathMatcher } from "../../lib/glob.ts";
import { isSameValue } from "../../lib/json.ts";
import { MAX_TARGET_DEPTH, suggestRaisingLimit } from "../../lib/limits.ts";
import { isSameCluster } from "../../model/cluster.ts";
import { getEditablePath } from "../../model/files.ts";
import { getIdentity, type Resource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import { indexByIdentity } from "../diff/compare.ts";
import type { DeclarationContext, DeclaredTarget, FileContext } from "./deployer.ts";
import { DECLARING_KINDS, DEPLOYERS } from "./deployers.ts";
import { createEnvironmentFinder } from "./environment.ts";
import { ReleaseDeferral } from "./flux/deferral.ts";
import { type ClusterFinder, createClusterFinder, createObjectFinder, type ObjectFinder } from "./object-finders.ts";
import { applyChartRepositories } from "./own-charts.ts";
import type { DiscoveryDependencies, Revisions } from "./revision.ts";
import { flattenTree, pairById, SIDE_NAMES, type SideName, type TargetPair, type TargetTree } from "./target-tree.ts";

/** One object, at base and head, that has yet to become a target. */
interface PendingDeclaration {
  parent: TargetTree;
  depth: number;
  /** Added to the id, to tell the target from a sibling of the same name. */
  suffix: string;
  declarations: Record<SideName, Resource | undefined>;
}

/**
 * The targets that a declaration gives now, and how many of its look-ups may have a better answer once more targets
 * are known.
 */
interface Attempt {
  pending: PendingDeclaration;
  pair: TargetPair;
  openLookups: number;
}

/** One side of an attempt. */
interface Declared {
  target: Target | undefined;
  openLookups: number;
}

/** A Flux Kustomization whose HelmReleases are listed only if the change reaches them, or a rule asks for them. */
interface Postponed {
  subtree: TargetTree;
  depth: number;
}

/** Follows declarations down from a target, rendering only what may hold one. */
export class TargetResolver {
  /** The targets whose deployer looked at the objects of other targets. */
  readonly withLookups: Set<Target> = new Set();
  readonly #sides: Revisions;
  readonly #dependencies: DiscoveryDependencies;
  readonly #findEnvironment: ReturnType<typeof createEnvironmentFinder>;
  readonly #isIgnored: (path: string) => boolean;
  readonly #contexts = new Map<SideName, FileContext>();
  readonly #deferral: ReleaseDeferral;
  #targetCount = 0;

  constructor(sides: Revisions, dependencies: DiscoveryDependencies) {
    this.#sides = sides;
    this.#dependencies = dependencies;
    this.#findEnvironment = createEnvironmentFinder(dependencies.config);
    this.#deferral = new ReleaseDeferral(sides, dependencies, (name) => this.#getFileContext(name));
    this.#isIgnored = createPathMatcher(dependencies.config.ignore);
  }

  /** The targets that files declare directly, with no object in between. */
  async findDeclaredByFiles(entryPoints?: ReadonlySet<string | undefined>): Promise<TargetPair[]> {
    const [head = [], base = head] = await Promise.all(
      (this.#sides.base === this.#sides.head ? (["head"] as const) : (["head", "base"] as const)).map(async (name) => {
        const context = this.#getFileContext(name);
        const found = await (entryPoints ? findInFiles(context, entryPoints) : context.once(findInFiles));
        return found.map((target) => ({ ...target, environment: target.environment ?? this.#findEnvironment(target) }));
      }),
    );
    return pairById(base, head).map((pair) => {
      if (pair.head || !pair.base) return pair;
      // A release whose file can no longer be read has not been removed.
      const { id } = pair.base;
      const isHidden = hasNewBlindSpot(listFileProblems(base, id), listFileProblems(head, id));
      return isHidden ? { base: pair.base, head: pair.base } : pair;
    });
  }

  /**
   * Finds all the targets below a pair. It works in rounds, because one declaration may need an object that another
   * target renders. Each round accepts the declarations with the fewest open look-ups.
   */
  async expand(pair: TargetPair): Promise<TargetTree> {
    const root: TargetTree = { base: pair.base, head: pair.head, children: [] };
    const postponed: Postponed[] = [];
    if (await this.#deferral.mayPostpone(root)) postponed.push({ subtree: root, depth: 0 });
    else await this.#resolve(root, await this.#listPending(root, 0), postponed);
    if (postponed.length === 0) return root;
    const reached = await this.#deferral.selectReached(
      postponed.map(({ subtree }) => subtree),
      root,
    );
    const listBelow = async (holders: readonly Postponed[]): Promise<void> =>
      this.#resolve(root, await flatMapAsync(holders, ({ subtree, depth }) => this.#listPending(subtree, depth)));
    await listBelow(postponed.filter(({ subtree }) => reached.includes(subtree)));
    for (const holder of postponed.filter(({ subtree }) => !reached.includes(subtree))) {
      holder.subtree.deferred = this.#deferral.defer(holder.subtree.head as Target, async () => {
        await listBelow([holder]);
        return holder.subtree.children.flatMap(flattenTree);
      });
    }
    return root;
  }

  /**
   * Builds a kustomization that is likely to be followed later, so that it runs beside the others. It never fails, since
   * following the pair meets the same faults and reports them.
   */
  async #buildAhead(pair: TargetPair): Promise<void> {
    const build = async (name: SideName): Promise<unknown> =>
      pair[name]?.sources.every(({ type }) => type === "kustomize") &&
      !(await this.#deferral.mayPostpone(pair)) &&
      this.#listDeclarations(pair[name], name);
    await Promise.allSettled(SIDE_NAMES.map(build));
  }

  /** The pair's children of those names, and nothing below them. None of them may be `withLookups`. */
  async resolveChildren(parent: TargetTree, names: ReadonlySet<string | undefined>): Promise<TargetTree[]> {
    const finders = [createObjectFinder([], this.#sides), createClusterFinder([], this.#sides)] as const;
    const pending = await this.#listPending(parent, 0, ({ name }) => names.has(name));
    return mapAsync(pending, async (one) => ({ ...(await this.#attempt(one, ...finders)).pair, children: [] }));
  }

  /** Adds the waiting declarations and all below them to the root, except below those that it adds to `postponed`. */
  async #resolve(root: TargetTree, first: PendingDeclaration[], postponed?: Postponed[]): Promise<void> {
    let waiting = first;
    const buildingAhead = new Map<PendingDeclaration, Promise<void>>();
    while (waiting.length > 0) {
      const members = flattenTree(root);
      const findObjects = createObjectFinder(members, this.#sides);
      const findInCluster = createClusterFinder(members, this.#sides);
      const attempts = await mapAsync(waiting, (pending) => this.#attempt(pending, findObjects, findInCluster));
      const fewest = attempts.reduce(
        (least, { openLookups }) => Math.min(least, openLookups),
        Number.POSITIVE_INFINITY,
      );
      const accepted = attempts.filter(
        ({ openLookups, pair: { base, head } }) => openLookups === fewest && (base || head),
      );
      const unsettled = attempts.filter(({ openLookups }) => openLookups > fewest);
      const listing = flatMapAsync(accepted, async ({ pending, pair: child }) => {
        const subtree = { base: child.base, head: child.head, children: [] };
        pending.parent.children.push(subtree);
        const depth = pending.depth + 1;
        if (!postponed || !(await this.#deferral.mayPostpone(subtree))) return this.#listPending(subtree, depth);
        postponed.push({ subtree, depth });
        return [];
      });
      // What such a declaration waits for is mostly a variable, which is substituted after the build.
      for (const { pending, pair } of unsettled) getOrCreate(buildingAhead, pending, () => this.#buildAhead(pair));
      waiting = [...unsettled.map(({ pending }) => pending), ...(await listing)];
    }
    await Promise.all(buildingAhead.values());
  }

  #checkLimits(parent: TargetPair, depth: number): void {
    const advice = `at \`${(parent.head ?? parent.base)?.name}\`. Look for a chart that declares an Application for itself`;
    if (depth > MAX_TARGET_DEPTH) throw new UserError(`Targets nest over ${MAX_TARGET_DEPTH} deep, ${advice}.`);
    const limit = this.#dependencies.limits.targets;
    this.#targetCount += 1;
    if (this.#targetCount > limit)
      throw new UserError(`Targets number over ${limit}, ${advice}, or ${suggestRaisingLimit("targets")}.`);
  }

  /** The declarations that `parent` renders, paired between base and head. */
  async #listPending(
    parent: TargetTree,
    depth: number,
    isAsked = (_: Resource) => true,
  ): Promise<PendingDeclaration[]> {
    this.#checkLimits(parent, depth);
    const [old, current] = await Promise.all(SIDE_NAMES.map((name) => this.#listDeclarations(parent[name], name)));
    // Where one side does not render, its children have not been removed, so the other side's are used.
    const indexWanted = (name: SideName, resources: readonly Resource[]): Map<string, Resource> =>
      indexByIdentity(
        parent[name] ? resources.filter((resource) => isAsked(resource) && this.#isWanted(resource, parent[name])) : [],
      );
    const base = indexWanted("base", old ?? current ?? []);
    const head = indexWanted("head", current ?? old ?? []);
    const gone = [...base].filter(([identity]) => !head.has(identity));
    if (gone.length > 0 && (await this.#hasNewUnseenPart(parent))) {
      for (const [identity, resource] of gone) head.set(identity, resource);
    }
    return pairDeclarations(base, head).map((paired) => ({ parent, depth, ...paired }));
  }

  /** Whether head has a part that cannot be rendered and base has not. Missing declarations may be in that part. */
  async #hasNewUnseenPart({ base, head }: TargetPair): Promise<boolean> {
    if (!base || !head) return false;
    const [old, current] = await Promise.all([
      this.#sides.base.renderDefault(base),
      this.#sides.head.renderDefault(head),
    ]);
    return hasNewBlindSpot(old.rendering.problems, current.rendering.problems);
  }

  #isWanted(resource: Resource, parent: Target | undefined): boolean {
    const isDeclaration = DEPLOYERS.some(
      (deployer) => deployer.declares(resource) && !(parent?.guess && deployer.isPatch?.(resource)),
    );
    return isDeclaration && !isAncestor(resource, parent) && !this.#isIgnored(getEditablePath(resource.file) ?? "");
  }

  /** The declaring objects that a target renders. Undefined if its render fails, so that they are not known. */
  async #listDeclarations(target: Target | undefined, name: SideName): Promise<Resource[] | undefined> {
    const side = this.#sides[name];
    if (!target || target.guess === "variant") return [];
    if (target.sources.length > 0 && target.sources.every(({ type }) => type === "unrenderable")) return undefined;
    const implied = await flatMapAsync(
      DEPLOYERS,
      async (deployer) => (await deployer.findImplied?.(target, this.#getFileContext(name))) ?? [],
    );
    if (implied.length > 0) return implied;
    if (!(await side.mayRender(target, DECLARING_KINDS))) return [];
    const { resources, problems } = (await side.renderDefault(target)).rendering;
    const declarations = resources.filter(({ kind }) => DECLARING_KINDS.includes(kind));
    const hasFailed = problems.some(({ fatal, scope }) => fatal && scope?.unseen !== "any-object");
    return declarations.length === 0 && hasFailed ? undefined : declarations;
  }

  async #attempt(
    pending: PendingDeclaration,
    findObjects: ObjectFinder,
    findInCluster: ClusterFinder,
  ): Promise<Attempt> {
    const declare = (name: SideName): Promise<Declared> => this.#declare(pending, name, findObjects, findInCluster);
    const declaring = declare("head");
    const [head, base] = await Promise.all([
      declaring,
      this.#sides.base === this.#sides.head ? declaring : declare("base"),
    ]);
    const openLookups = Math.max(base.openLookups, head.openLookups);
    return { pending, pair: { base: base.target, head: head.target }, openLookups };
  }

  async #declare(
    pending: PendingDeclaration,
    name: SideName,
    findObjects: ObjectFinder,
    findInCluster: ClusterFinder,
  ): Promise<Declared> {
    const [parent, declaration] = [pending.parent[name], pending.declarations[name]];
    const deployer = declaration && DEPLOYERS.find((candidate) => candidate.declares(declaration));
    if (!parent || !declaration || !deployer) return { target: undefined, openLookups: 0 };
    const misses = new Set<string>();
    let hasLookedUp = false;
    const context: DeclarationContext = {
      parent,
      ...this.#getFileContext(name),
      async find(kind, objectName, namespace) {
        hasLookedUp = true;
        const candidates = await findObjects(name, kind, objectName);
        const found = candidates.findLast((item) => !item.namespace || !namespace || item.namespace === namespace);
        if (!found) misses.add(`${kind} ${objectName}`);
        return found;
      },
      findAll(kind) {
        misses.add(kind);
        return findObjects(name, kind);
      },
      findInCluster(kinds, namespace) {
        misses.add(String(kinds));
        return findInCluster(name, parent, kinds, namespace);
      },
    };
    const declared = await deployer.declare(declaration, context);
    const sources = await Promise.all(declared.sources.map((source) => applyChartRepositories(source, context)));
    const target = this.#createTarget({ ...declared, sources }, parent, declaration, pending.suffix);
    if (hasLookedUp || misses.size > 0) this.withLookups.add(target);
    return { target, openLookups: misses.size };
  }

  #createTarget(declared: DeclaredTarget, parent: Target, declaration: Resource, suffix: string): Target {
    // Keys added after a spread give each object a shape of its own in V8, which is slow with thousands of targets.
    const id = `${parent.id}/${declared.name}${suffix}`;
    const target: Target = { id, parent, declaration, environment: undefined, ...declared };
    target.environment = this.#findEnvironment(target);
    return target;
  }

  #getFileContext(name: SideName): FileContext {
    return getOrCreate(this.#contexts, name, () => this.#createFileContext(name));
  }

  #createFileContext(name: SideName): FileContext {
    const { config, git, allowsHelmfileTemplates, reader, scanner, parser, parseCache, toolRunner, helm } =
      this.#dependencies;
    const side = this.#sides[name];
    return {
      tree: side.tree,
      config,
      assumed: this.#dependencies.assumed,
      git,
      allowsHelmfileTemplates,
      helmfileEngine: this.#dependencies.helmfileEngine,
      reader,
      scanner,
      parser,
      parseCache,
      toolRunner,
      helm,
      findPlainObjects: (kind, test) => side.findPlainObjects(kind, test),
      once: <Answer>(question: (context: FileContext) => Answer) =>
        getOrCreate(side.answers, question, () => question(this.#getFileContext(name))) as Answer,
    };
  }
}

function findInFiles(context: FileContext, entryPoints?: ReadonlySet<string | undefined>): Promise<Target[]> {
  return flatMapAsync(DEPLOYERS, async (deployer) => (await deployer.findTargets?.(context, entryPoints)) ?? []);
}

/** The problems of the unreadable files that may declare the target with that id. */
function listFileProblems(targets: readonly Target[], id: string): Problem[] {
  return targets
    .filter(({ standsFor }) => standsFor !== undefined && id.startsWith(standsFor))
    .flatMap(({ sources }) => sources)
    .flatMap((source) => (source.type === "unrenderable" ? [source.problem] : []));
}

type DeclarationPair = Pick<PendingDeclaration, "suffix" | "declarations">;

/** Matches the declarations of base with those of head. Both maps are keyed by identity. */
function pairDeclarations(base: ReadonlyMap<string, Resource>, head: ReadonlyMap<string, Resource>): DeclarationPair[] {
  const getLatest = (identity: string): Resource => (head.get(identity) ?? base.get(identity)) as Resource;
  const byName = groupBy(unique([...head.keys(), ...base.keys()]), (identity) => getLatest(identity).name);
  return [...byName.values()].flatMap((identities): DeclarationPair[] => {
    const inBase = identities.flatMap((identity) => base.get(identity) ?? []);
    const inHead = identities.flatMap((identity) => head.get(identity) ?? []);
    // The only declaration of its name stays the same target even if its namespace changes.
    if (inBase.length <= 1 && inHead.length <= 1)
      return [{ suffix: "", declarations: { base: inBase[0], head: inHead[0] } }];
    return identities.map((identity) => {
      const { kind, namespace = "" } = getLatest(identity);
      return { suffix: `#${kind}.${namespace}`, declarations: { base: base.get(identity), head: head.get(identity) } };
    });
  });
}

/**
 * Whether the object is the declaration of `target` or of a target above it, as when an Application manages itself. A
 * declaration with no namespace matches any namespace.
 */
function isAncestor(resource: Resource, target: Target | undefined, cluster = target?.cluster): boolean {
  if (!target?.declaration) return false;
  const namespace = target.declaration.namespace ?? resource.namespace;
  // Nothing says where a guessed parent is applied, so an equal spec is taken for the same object.
  const isGuessedCopy =
    target.parent?.guess !== undefined && isSameValue(target.declaration.body.spec, resource.body.spec);
  const same =
    getIdentity({ ...target.declaration, namespace }) === getIdentity(resource) &&
    (isSameCluster(target.parent?.cluster, cluster) || isGuessedCopy);
  return same || isAncestor(resource, target.parent, cluster);
}
