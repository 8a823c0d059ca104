import { filterAsync, flatMapAsync, groupBy, unique } from "../../../lib/collections.ts";
import { digest } from "../../../lib/digest.ts";
import type { Problem } from "../../../lib/errors.ts";
import { basename } from "../../../lib/paths.ts";
import { formatList } from "../../../lib/text.ts";
import { describeFile, getEditablePath, readText, type TreeFile } from "../../../model/files.ts";
import type { Output } from "../../../model/output.ts";
import type { Scanner } from "../scanner.ts";
import { type Chart, listCharts } from "./chart.ts";

const COMMENT = /\{\{-?\s*\/\*(?:.*?\*\/|.*)/gs;
const LOOKUP = /(?<![\w.$"])lookup\s/;
const DEFINE = /\{\{-?\s*define\s+"([^"]+)"/;
const CALL = /\b(?:include|template)\s+"([^"]+)"/g;

interface TemplatePiece {
  file: TreeFile;
  /** The name of the `define`. Undefined for the text that precedes the first one. */
  name: string | undefined;
  text: string;
}

/** Reports the templates that call `lookup`, directly or through helpers, in the charts that are switched on. */
export async function findLookupProblems(root: Chart, { objects }: Output, scanner: Scanner): Promise<Problem[]> {
  const listTemplates = ({ files }: Chart): TreeFile[] =>
    [...files].filter(([path]) => /^templates\/(?!NOTES\.txt$)/.test(path)).map(([, file]) => file);
  const all = listCharts(root).flatMap(listTemplates);
  if (!(await scanner.combineHints(all)).looksUp) return [];
  const filesWithLookup = await filterAsync(all, async (file) => (await scanner.combineHints([file])).looksUp);

  const pieces = await flatMapAsync(all, splitDefinitions);
  const lookupUsers = new Set(pieces.filter(({ file, text }) => filesWithLookup.includes(file) && LOOKUP.test(text)));
  const calls = pieces.flatMap((piece) => [...piece.text.matchAll(CALL)].map(([, called]) => ({ piece, called })));
  const callsByName = groupBy(calls, ({ called }) => called);
  // Iterating a set also visits what is added meanwhile, so this follows chains of helpers to any depth.
  for (const { name } of lookupUsers) {
    for (const { piece } of callsByName.get(name) ?? []) lookupUsers.add(piece);
    callsByName.delete(name);
  }

  const printed = new Set(objects.map(({ file }) => file));
  const active = listCharts(root).filter(
    (chart) => chart === root || listTemplates(chart).some((file) => printed.has(file)),
  );
  const inUse = new Set(active.flatMap(listTemplates));
  const files = unique([...lookupUsers].map(({ file }) => file)).filter(
    (file) => inUse.has(file) && !basename(file.path).startsWith("_"),
  );
  if (files.length === 0) return [];
  return [
    {
      kind: "unknown",
      message: `\`lookup\` finds nothing here, but sees the cluster when deployed. It is used by ${formatList(files.map(describeFile), 2)}.`,
      fix: "Check by hand what it would find.",
      file: getEditablePath(files[0]),
      scope: {
        unseen: "lookups",
        key: digest([...lookupUsers].filter(({ file, name }) => name || files.includes(file)).map(({ text }) => text)),
        templates: files.map(({ path }) => path),
      },
    },
  ];
}

/** A `define` is taken to run until the next one. That may include too much text, but never too little. */
async function splitDefinitions(file: TreeFile): Promise<TemplatePiece[]> {
  const texts = (await readText(file)).replace(COMMENT, "").split(/(?=\{\{-?\s*define\s)/);
  return texts.map((text) => ({ file, name: DEFINE.exec(text)?.[1], text }));
}
