import { excludeFiles, overlayFiles } from "../../git/overlay.ts";
import { mapAsync, unique } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import type { TreeFile } from "../../model/files.ts";
import { discoverTargets } from "../discovery/discover.ts";
import { addDeferredReleases } from "../discovery/target-tree.ts";
import type { Trial } from "../rules/rule.ts";
import { type ReviewDependencies, RevisionRenderer } from "./revision-renderer.ts";

/**
 * Prepares a copy of head with some files rewritten, or deleted where the text is undefined. Rendering the copy shows
 * what an edit does.
 */
export async function startTrial(
  head: RevisionRenderer,
  shared: ReviewDependencies,
  texts: ReadonlyMap<string, string | undefined>,
): Promise<Trial> {
  const files = new Map<string, TreeFile>();
  for (const [path, text] of texts) {
    if (text === undefined) continue;
    files.set(path, { path, origin: undefined, id: digest("trial", text), read: async () => Buffer.from(text) });
  }
  const isDeleted = (path: string): boolean => texts.has(path) && !files.has(path);
  const kept = files.size < texts.size ? excludeFiles(head.tree, isDeleted) : head.tree;
  const sides = { base: head, head: new RevisionRenderer(overlayFiles(kept, files), shared) };
  const { pairs, affected } = await discoverTargets(sides, shared);
  return {
    async render(id) {
      const all = await addDeferredReleases(pairs, { isNear: (holder) => id.startsWith(`${holder.id}/`) });
      const target = all.find((pair) => pair.head?.id === id)?.head;
      return target && (await sides.head.renderDefault(target)).rendering;
    },
    async compare() {
      const renderings = await mapAsync(affected, async ({ base: actual, head: tried }) =>
        actual && tried
          ? {
              actual: (await head.renderDefault(actual)).rendering,
              tried: (await sides.head.renderDefault(tried)).rendering,
            }
          : undefined,
      );
      return unique(renderings);
    },
  };
}
