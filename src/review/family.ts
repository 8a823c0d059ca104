import type { Config } from "../config/schema.ts";
import { environmentFinder, pathMatcher } from "../deployers/environment.ts";
import { DECLARING_KINDS, DEPLOYERS } from "../deployers/index.ts";
import { byIdentity } from "../diff/compare.ts";
import { flatMapAsync, groupBy, unique } from "../model/collections.ts";
import { UserError } from "../model/errors.ts";
import { editablePath } from "../model/files.ts";
import { identityOf, type Resource } from "../model/resource.ts";
import type { Target } from "../model/target.ts";
import type { GitSources } from "../sources/git-sources.ts";
import type { Side } from "./side.ts";

/** A chart can declare Applications that declare more, under ever new names. */
const MAX_DEPTH = 20;
const MAX_TARGETS = 50_000;

/** One target at base and head, with the targets that it declares. */
export interface Family {
  base: Target | undefined;
  head: Target | undefined;
  children: Family[];
}

export interface Sides {
  base: Side;
  head: Side;
}

export function membersOf(family: Family): Family[] {
  return [family, ...family.children.flatMap(membersOf)];
}

/** Pairs base's and head's targets by id. */
export function pairById(base: readonly Target[], head: readonly Target[]): Pick<Family, "base" | "head">[] {
  const [old, current] = [
    new Map(base.map((target) => [target.id, target])),
    new Map(head.map((target) => [target.id, target])),
  ];
  return unique([...current.keys(), ...old.keys()]).map((id) => ({ base: old.get(id), head: current.get(id) }));
}

/** Follows declarations down from a target, rendering only what may hold one. */
export class FamilyFinder {
  readonly #sides: Sides;
  readonly #git: GitSources;
  readonly #environmentOf: ReturnType<typeof environmentFinder>;
  readonly #ignored: (path: string) => boolean;
  #found = 0;

  constructor(sides: Sides, git: GitSources, config: Config) {
    this.#sides = sides;
    this.#git = git;
    this.#environmentOf = environmentFinder(config);
    this.#ignored = pathMatcher(config.ignore);
  }

  async expand({ base, head }: Pick<Family, "base" | "head">, depth = 0): Promise<Family> {
    if (depth > MAX_DEPTH || ++this.#found > MAX_TARGETS) {
      throw new UserError(
        `Targets nest over ${MAX_DEPTH} deep or number over ${MAX_TARGETS}, at \`${(head ?? base)?.name}\`. ` +
          "Look for a chart that declares an Application for itself.",
      );
    }
    const [old, current] = await Promise.all([
      this.#declarationsOf(base, this.#sides.base),
      this.#declarationsOf(head, this.#sides.head),
    ]);
    // Where one side does not render, its children are taken to be the other's: they have not gone.
    const [oldChildren, newChildren] = await Promise.all([
      this.#children(base, old ?? current ?? [], this.#sides.base),
      this.#children(head, current ?? old ?? [], this.#sides.head),
    ]);
    const children = await Promise.all(pairById(oldChildren, newChildren).map((pair) => this.expand(pair, depth + 1)));
    return { base, head, children };
  }

  /** Undefined if they cannot be known. */
  async #declarationsOf(target: Target | undefined, side: Side): Promise<Resource[] | undefined> {
    if (!target || target.guess === "variant") return [];
    if (target.sources.some(({ type }) => type === "unrenderable") && target.sources.length === 1) return undefined;
    if (!(await side.hints(target)).kinds.some((kind) => DECLARING_KINDS.includes(kind))) return [];
    const { resources, problems } = (await side.mainView(target)).rendering;
    const declarations = [...byIdentity(resources.filter(({ kind }) => DECLARING_KINDS.includes(kind))).values()];
    return declarations.length === 0 && problems.some(({ fatal }) => fatal) ? undefined : declarations;
  }

  async #children(parent: Target | undefined, declarations: readonly Resource[], side: Side): Promise<Target[]> {
    if (!parent) return [];
    const context = { tree: side.tree, parent, git: this.#git };
    const wanted = declarations.filter(
      (resource) => !isAncestor(resource, parent) && !this.#ignored(editablePath(resource.file) ?? ""),
    );
    const declared = await flatMapAsync(wanted, async (declaration) => {
      const targets = await flatMapAsync(DEPLOYERS, (deployer) => deployer.declare(declaration, context));
      return targets.map((target) => ({ ...target, parent, declaration }));
    });
    return [...groupBy(declared, ({ name }) => name).values()].flatMap((twins) =>
      twins.map((draft) => {
        const { kind, namespace = "" } = draft.declaration;
        const id = `${parent.id}/${draft.name}${twins.length > 1 ? `#${kind}.${namespace}` : ""}`;
        return { ...draft, id, environment: this.#environmentOf({ ...draft, id }) };
      }),
    );
  }
}

/** An Application may manage itself. One that names no namespace gets the same one either way. */
function isAncestor(resource: Resource, target: Target | undefined): boolean {
  if (!target?.declaration) return false;
  const namespace = target.declaration.namespace ?? resource.namespace;
  const same =
    identityOf({ ...target.declaration, namespace }) === identityOf(resource) &&
    target.parent?.cluster === target.cluster;
  return same || isAncestor(resource, target.parent);
}
