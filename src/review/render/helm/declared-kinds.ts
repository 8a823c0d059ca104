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
  const read = async (file: TreeFile): Promise<string[]> =>
    parseCache.getOrRead(file, "declared kinds", async () => guessFromValues(await readText(file)));
  // The render reports a file that cannot be read.
  const kindsInValues = await flatMapAsync(values, async (file) => (await read(file).catch(ignoreProblem)) ?? []);
  return unique([...names.flatMap((name) => KINDS_BY_CHART.get(name) ?? []), ...kindsInValues]);
}

function guessFromValues(text: string): string[] {
  const hasKey = (key: string): boolean => new RegExp(`\\b(${key})["']?:`, "i").test(text);
  return [
    ...(hasKey("(additional)?applications|apps") && hasKey("repoURL|destination") ? ["Application"] : []),
    ...(hasKey("(additional)?applicationsets") && hasKey("generators") ? ["ApplicationSet"] : []),
  ];
}
