import { basename } from "../../lib/paths.ts";
import { escapeRegExp } from "../../lib/text.ts";
import type { TreeFile } from "../../model/files.ts";
import type { Source } from "../../model/target.ts";
import { GENERATED_SUFFIX } from "../diff/generated-names.ts";
import type { FileHints } from "./hints.ts";
import { KUSTOMIZATION_FILES } from "./kustomize/closure.ts";
import type { Plan } from "./plan.ts";
import type { Scanner } from "./scanner.ts";

/** The kinds that the plans may render, judged by their text. Undefined if a file cannot be read, and so may hold any. */
export async function listPossibleKinds(plans: readonly Plan[], scanner: Scanner): Promise<Set<string> | undefined> {
  const possible = new Set<string>();
  for (const plan of plans) {
    const hints = await scanner.listHints(plan.files);
    const list = isAsWritten(plan, hints) ? "topKinds" : "kinds";
    for (const kind of plan.kinds ?? []) possible.add(kind);
    for (const one of hints) {
      if (one.unreadable) return undefined;
      for (const kind of one[list]) possible.add(kind);
    }
  }
  return possible;
}

/** Whether the plans may render an object of that kind and name, judged by their text. When in doubt, they may. */
export async function mayRenderName(
  plans: readonly Plan[],
  kind: string,
  name: string,
  scanner: Scanner,
): Promise<boolean> {
  // A generated ConfigMap or Secret has a hash after the name that git holds.
  const written = new RegExp(`(?<![\\w.-])${escapeRegExp(name.replace(GENERATED_SUFFIX, ""))}(?:-\\w{10})?(?![\\w.-])`);
  for (const plan of plans) {
    const hints = await scanner.listHints(plan.files);
    if (!isAsWritten(plan, hints) || plan.hasRemotes) return true;
    const isGenerated = plan.kinds?.includes(kind);
    const files = plan.files.filter(
      ({ path }, index) =>
        hints[index]?.topKinds.includes(kind) || (isGenerated && KUSTOMIZATION_FILES.includes(basename(path))),
    );
    if ((await scanner.mentions(files, written)) || (await scanner.mentions(files, VARIABLE_IN_NAME))) return true;
  }
  return false;
}

export function isOutsideGit(source: Source): boolean {
  return source.type === "unrenderable" || (source.type === "helm" && !("tree" in source.chart));
}

const BUILD_FILE = /(^|\/)(Chart|requirements|kustomization)\.ya?ml$/;

/** Whether the files have an archive among them, or name something to download. */
export async function hasUnreadFiles(files: readonly TreeFile[], scanner: Scanner): Promise<boolean> {
  const hints = await scanner.listHints(files.filter(({ path }) => BUILD_FILE.test(path)));
  return hints.some(({ namesDownload }) => namesDownload) || files.some(({ path }) => path.endsWith(".tgz"));
}

/** Flux can substitute a variable in a name, or in the value that a name is an alias of. */
const VARIABLE_IN_NAME = /\bname["']? *:.{0,300}\$\{|&\S{1,100} .{0,300}\$\{/;

function isAsWritten({ isLiteral }: Plan, hints: readonly FileHints[]): boolean {
  return isLiteral === true && !hints.some(({ computesObjects, unreadable }) => computesObjects || unreadable);
}
