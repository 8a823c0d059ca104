import { flatMapAsync, unique } from "../../../lib/collections.ts";
import { ignoreProblem } from "../../../lib/errors.ts";
import { readText, type TreeFile } from "../../../model/files.ts";
import type { ParseCache } from "../parse-cache.ts";

/** Public charts whose whole purpose is to declare targets. */
const KINDS_BY_CHART: ReadonlyMap<string, readonly string[]> = new Map([
  ["argocd-apps", ["Application", "ApplicationSet", "AppProject"]],
  ["flux2-sync", ["Kustomization", "GitRepository"]],
]);

/**
 * Guesses which target-declaring kinds some charts may render, from their names and values, so that the charts need
 * not be downloaded to find out.
 */
export async function guessDeclaredKinds(
  names: readonly string[],
  values: readonly TreeFile[],
  parseCache: ParseCache,
): Promise<string[]> {
  if (names.length === 0) return [];
  // The render reports a file that cannot be read.
  const kindsInValues = await flatMapAsync(
    values,
    async (file) => (await readDeclaredKinds(file, parseCache).catch(ignoreProblem)) ?? [],
  );
  return unique([...names.flatMap((name) => KINDS_BY_CHART.get(name) ?? []), ...kindsInValues]);
}

/** Throws a `ProblemError` for a file that cannot be read. */
export async function readDeclaredKinds(values: TreeFile, parseCache: ParseCache): Promise<string[]> {
  return parseCache.getTrait(values, "declared kinds", async (same) => guessFromValues(await readText(same)));
}

function guessFromValues(text: string): string[] {
  const hasKey = (key: string): boolean => new RegExp(`\\b(${key})["']?:`, "i").test(text);
  return [
    ...(hasKey("(additional)?applications|apps") && hasKey("repoURL|destination") ? ["Application"] : []),
    ...(hasKey("(additional)?applicationsets") && hasKey("generators") ? ["ApplicationSet"] : []),
  ];
}
