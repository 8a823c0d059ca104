import { filterAsync, flatMapAsync, once } from "../../../lib/collections.ts";
import { isSameValue } from "../../../lib/json.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import type { FileContext } from "../deployer.ts";
import { DECLARING_KINDS } from "../deployers.ts";
import type { DiscoveryDependencies, Revisions } from "../revision.ts";
import {
  type DeferredReleases,
  flattenTree,
  SIDE_NAMES,
  type SideName,
  type TargetPair,
  type TargetTree,
} from "../target-tree.ts";
import {
  listChangedPlainObjects,
  listChangedRenderedObjects,
  listReferringNames,
  mayDeferReleases,
} from "./changed-references.ts";
import {
  countReleases,
  holdsOnlyReleases,
  mayDeclareThroughChart,
  mayHoldRelease,
  mayMention,
  mayReadSecrets,
} from "./release-holders.ts";

/** Decides, for one discovery, which Kustomizations need not be built to list their HelmReleases. */
export class ReleaseDeferral {
  readonly #sides: Revisions;
  readonly #getContext: (side: SideName) => FileContext;
  readonly #isAllowed: () => Promise<boolean>;
  readonly #listChangedPlainObjects: () => Promise<Resource[]>;

  constructor(sides: Revisions, dependencies: DiscoveryDependencies, getContext: (side: SideName) => FileContext) {
    this.#sides = sides;
    this.#getContext = getContext;
    this.#isAllowed = once(() => mayDeferReleases(sides, dependencies));
    this.#listChangedPlainObjects = once(() => listChangedPlainObjects(sides));
  }

  /** Whether the change leaves the pair alone, and the rest of its root can be found without its children. */
  async mayPostpone(pair: TargetPair): Promise<boolean> {
    for (const name of SIDE_NAMES) {
      const target = pair[name];
      if (!target || !(await holdsOnlyReleases(target, this.#sides[name], this.#getContext(name)))) return false;
    }
    return !(await isTouched(pair, this.#sides)) && this.#isAllowed();
  }

  /** The holders whose releases the change may reach by an object that they refer to. */
  async selectReached(holders: readonly TargetTree[], root: TargetTree): Promise<readonly TargetTree[]> {
    const sides = this.#sides;
    const touched = await filterAsync(flattenTree(root), (pair) => isTouched(pair, sides));
    const rendered = await flatMapAsync(touched, (pair) => listChangedRenderedObjects(pair, sides));
    const context = this.#getContext("head");
    const names = await listReferringNames([...(await this.#listChangedPlainObjects()), ...rendered], context);
    if (!names) return holders;
    return filterAsync(holders, async ({ head }) => {
      if (!head) return true;
      if (touched.length > 0 && (await mayDeclareThroughChart(head, DECLARING_KINDS, sides.head, context))) return true;
      const files = await sides.head.listFiles(head);
      for (const name of names) if (await mayMention(head, files, name, context)) return true;
      return false;
    });
  }

  /** `list` builds the holder, and is called once at most. */
  defer(holder: Target, list: DeferredReleases["list"]): DeferredReleases {
    const [side, context] = [this.#sides.head, this.#getContext("head")];
    return {
      count: () => countReleases(holder, side, context),
      mayMatch: async (search) =>
        (await mayHoldRelease(holder, search, side, context)) &&
        (!search.readsSecrets || mayReadSecrets(holder, side, context)),
      list: once(list),
    };
  }
}

/** Whether the change edits the target's declaration, or anything that it renders from. */
async function isTouched({ base, head }: TargetPair, sides: Revisions): Promise<boolean> {
  if (!base || !head || !isSameValue(base.declaration?.body, head.declaration?.body)) return true;
  return (await sides.base.getRenderKey(base)) !== (await sides.head.getRenderKey(head));
}
