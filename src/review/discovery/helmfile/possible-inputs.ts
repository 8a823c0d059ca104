import { posix } from "node:path";
import { flatMapAsync, unique } from "../../../lib/collections.ts";
import { ignoreProblem } from "../../../lib/errors.ts";
import { dirname } from "../../../lib/paths.ts";
import { readText, type TreeFile } from "../../../model/files.ts";
import type { ParseCache } from "../../render/parse-cache.ts";
import type { FileContext } from "../deployer.ts";

/** Lists the files that an unevaluated helmfile may read: those in its folder, and the `../` paths that it mentions. */
export async function listPossibleInputs(
  root: string,
  read: readonly TreeFile[],
  { tree, parseCache }: FileContext,
): Promise<TreeFile[]> {
  const inFolder = [...tree.listFolderLeniently(root).values()];
  const templates = inFolder.filter(({ path }) => /\.gotmpl$|helmfile/.test(path));
  const above = await flatMapAsync(unique([...read, ...templates]), async (file) => {
    const mentions = (await readPathsAbove(file, parseCache).catch(ignoreProblem)) ?? [];
    return mentions.map((path) => posix.join(dirname(file.path), path).replace(/^\.\/?$/, ""));
  });
  const starts = unique(above);
  const mentioned = tree.listFiles().filter(({ path }) => starts.some((start) => path.startsWith(start)));
  const all = new Map([...read, ...inFolder, ...mentioned].map((file) => [file.path, file]));
  return [...all.values()].filter(({ path }) => !/\.md$|^\.git(hub|lab|ea)|^\.leadline/.test(path));
}

/** The `../` paths in the file's text. Throws a `ProblemError`. */
export async function readPathsAbove(file: TreeFile, parseCache: ParseCache): Promise<string[]> {
  return parseCache.getTrait(file, "paths above", async (same) =>
    unique((await readText(same)).match(/\.\.\/[\w./-]*/g) ?? []),
  );
}

/** The paths that a state file seems to include, for when its templates cannot be evaluated. */
export async function listMentionedPaths(file: TreeFile): Promise<string[]> {
  const text = (await readText(file).catch(ignoreProblem)) ?? "";
  const mentions = [...text.matchAll(/^[ \t]*- +(?:path: +)?["']?([\w./-]+\.ya?ml(?:\.gotmpl)?)/gm)];
  return mentions.map(([, path = ""]) => posix.join(dirname(file.path), path));
}
