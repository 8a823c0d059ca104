import { posix } from "node:path";
import { ProblemError, renderError, uncheckableError } from "../../../lib/errors.ts";
import type { JsonObject } from "../../../lib/json.ts";
import { basename } from "../../../lib/paths.ts";
import { code } from "../../../lib/text.ts";
import { findLineInFile, readDocuments } from "../../../lib/yaml/file.ts";
import { YamlError } from "../../../lib/yaml/parse.ts";
import { type FileSet, getEditablePath } from "../../../model/files.ts";
import type { KustomizeSource } from "../../../model/target.ts";
import { KUSTOMIZE } from "../programs.ts";
import type { RenderServices } from "../services.ts";
import { assertNoAliasBombs } from "./aliases.ts";
import { type Closure, findKustomizationFile, KUSTOMIZATION_FILES } from "./closure.ts";

export type BuildInput = Pick<Closure, "files" | "problems" | "leavesFolder" | "needsRestriction">;

/** Throws the first render failure, or else the first problem of any kind. */
export function assertBuildable({ problems }: BuildInput): void {
  const problem = problems.find(({ kind }) => kind === "broken") ?? problems[0];
  if (problem) throw new ProblemError(problem);
}

/** Runs Kustomize on files that name nothing remote. Throws a `ProblemError`. */
export async function buildKustomization(
  source: KustomizeSource,
  input: BuildInput,
  { toolRunner, parser }: Pick<RenderServices, "toolRunner" | "parser">,
): Promise<JsonObject[]> {
  const { files } = input;
  assertBuildable(input);
  // Kustomize's load restriction is lifted only if the build needs it, and every path is known to stay in the
  // repository.
  const liftsRestriction = source.unrestricted && input.leavesFolder;
  if (liftsRestriction && input.needsRestriction) {
    throw uncheckableError(
      "The kustomization reads files outside its folder, and a plugin or inline document in it has what may be a path outside the repository.",
      { fix: "Move those files into the kustomization's folder, or into a base." },
    );
  }
  await assertNoAliasBombs(files.values());
  const outcome = await toolRunner.run({
    program: KUSTOMIZE,
    inputs: { repository: files },
    ownInputs: ["repository"],
    args: (folders) => [
      "build",
      ...(liftsRestriction ? ["--load-restrictor=LoadRestrictionsNone"] : []),
      "--",
      `${folders.repository}/${source.folder.path}`,
    ],
    repeatable: true,
  });
  if (!outcome.ok) throw await explainFailure(outcome.error, files, source);
  try {
    return parser.parseObjects(outcome.output, "render");
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw uncheckableError(`Kustomize builds it, but leadline cannot read the result: ${error.message}.`, {
      file: getEditablePath(findKustomizationFile(source.folder)),
    });
  }
}

async function explainFailure(stderr: string, files: FileSet, source: KustomizeSource): Promise<ProblemError> {
  const text = stderr.slice(Math.max(0, stderr.search(/^Error: /m))).replace(/^Error: /, "");
  const namedFiles = [...files.values()].filter(
    ({ path }) =>
      /\.ya?ml$/.test(path) && !KUSTOMIZATION_FILES.includes(basename(path)) && text.includes(basename(path)),
  );
  // Kustomize counts lines from the start of the document. Parsing the file here throws with the line in the file.
  if (/yaml: |unable to parse SM or JSON patch/.test(text)) for (const file of namedFiles) await readDocuments(file);

  const innermostFolder = [
    ...text.matchAll(/(?:accumulation of path|accumulating directory) '<repository>\/([^']*)'/g),
  ].at(-1)?.[1];
  const kustomization = findKustomizationFile({ ...source.folder, path: innermostFolder ?? source.folder.path });
  const file = getEditablePath(kustomization);
  const unknownKey = /unknown field "([^"]+)"/.exec(text)?.[1];
  const line = kustomization && file && unknownKey ? await findLineInFile(kustomization, [unknownKey]) : undefined;
  const patchPath = /with config: `\n(?:.*\n)*?path: (.+)\n/.exec(text)?.[1];
  const patch = patchPath && files.get(posix.join(innermostFolder ?? source.folder.path, patchPath));
  if (/external plugins disabled|must specify --enable-helm/.test(text)) {
    return uncheckableError("The kustomization needs a plugin, and leadline never runs one.", { file });
  }
  return renderError(`Kustomize fails: ${code(shortenMiddle(extractCause(text)))}`, {
    file: (patch && getEditablePath(patch)) || file,
    line,
    fix: `Correct it; ${code(`kustomize build ${source.folder.path || "."}`)} shows the whole error.`,
  });
}

/** The innermost cause in Kustomize's error, without anything that could quote a Secret. */
function extractCause(text: string): string {
  return (
    (text.split(/recursed (?:accumulation|merging) \w+ path '[^']*': /).at(-1) ?? text)
      // A transformer's whole configuration comes before the cause, and may hold a Secret's patch.
      .replace(/ with config: `\n.*?\n`: /gs, ": ")
      .replace(/(cannot unmarshal !!\w+) `.*?` into/gs, "$1 into")
      .replace(/^.*yaml: unmarshal errors:\s*line \d+: (mapping key "[^"]*" already defined).*$/s, "$1")
      .replace(/': must build at directory: .*$/s, "'")
      // The next two errors quote a generator's input, which may be a Secret's.
      .replace(/literal sources \[.*$/s, "a generator has a literal that is not KEY=VALUE")
      .replace(/line \[[\d ]+\] has invalid utf8.*$/s, "a line is not UTF-8")
      // What follows these is a dump of the object or patch, which may be a Secret.
      .replace(/(map\[|\[patch: |\{"|from \[).*$/s, "…")
      .replaceAll("<repository>/", "")
      .replace(/\s+/g, " ")
      .trim()
  );
}

/** Go wraps an error in its context, so the cause comes last. */
function shortenMiddle(text: string): string {
  const characters = [...text];
  return characters.length > 400 ? `${characters.slice(0, 100).join("")}…${characters.slice(-299).join("")}` : text;
}
