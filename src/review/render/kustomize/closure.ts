import { unique } from "../../../lib/collections.ts";
import {
  getErrorMessage,
  getProblem,
  type Problem,
  ProblemError,
  renderError,
  type UncheckedPart,
  uncheckableError,
} from "../../../lib/errors.ts";
import type { Json, PathSegment } from "../../../lib/json.ts";
import { joinPath, listParentFolders, resolveInTree } from "../../../lib/paths.ts";
import { redactUrlPasswords } from "../../../lib/redact.ts";
import { code } from "../../../lib/text.ts";
import { readSavedText } from "../../../lib/yaml/file.ts";
import { parseAll } from "../../../lib/yaml/parse.ts";
import { describeFile, getEditablePath, type TreeFile } from "../../../model/files.ts";
import type { Folder } from "../../../model/target.ts";
import { extractObjects } from "../manifests.ts";
import { assertUnambiguous, type KustomizationFile } from "./kustomization-file.ts";
import { getEffect, isExternalPlugin, type Omission, omitPlugins, splitRemoteAddress } from "./omissions.ts";
import { findPluginPaths, type Reference } from "./references.ts";

export const KUSTOMIZATION_FILES: readonly string[] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

export const REMOTE: RegExp =
  /^([a-z][a-z0-9+.-]*:(\/\/|:)|[\w.-]+@[\w.-]+:|(github|gitlab)\.com[/:]|bitbucket\.org\/)/i;
/**
 * Matches a path that may leave the folder. It is tested on inline documents too, since Kustomize tries them as
 * paths.
 */
const MAY_ESCAPE = /^\/|(^|\/)\.\.(\/|$)/;
/** Fields that only gather documents. Any other could rewrite a plugin's configuration after we have checked it. */
const GATHERING_FIELD = /^(apiVersion|kind|metadata|resources|bases)$/i;

/** The files that `kustomize build` reads. If there are `problems`, the files are incomplete and must not be built. */
export interface Closure {
  files: Map<string, TreeFile>;
  problems: Problem[];
  /** The kustomizations that must be rewritten before Kustomize can build them offline. */
  importers: Importer[];
  /** The kinds of generated objects, which no file names. */
  generatedKinds: Set<string>;
  /** A kustomization names a file outside its own folder. */
  leavesFolder: boolean;
  /** Some text could be a path outside the repository, which only Kustomize's own restriction would refuse. */
  needsRestriction: boolean;
}

/** A kustomization with remote resources, `helmCharts` or plugins. */
export interface Importer {
  /** The path as the build sees it. In `file.path`, links are resolved. */
  path: string;
  file: TreeFile;
  kustomization: Json;
  remotes: Reference[];
  /** The entries that can never be built. Each one's problem is also among the closure's, until it is taken out. */
  omissions: Omission[];
}

/** Reads the files that a closure follows. The first two throw a `ProblemError`. */
export interface ClosureReader {
  readKustomization(file: TreeFile): Promise<KustomizationFile>;
  readDocuments(file: TreeFile): Promise<Json[]>;
  findLine(file: TreeFile, at: readonly PathSegment[]): Promise<number | undefined>;
}

export function findKustomizationFile({ tree, path }: Folder): TreeFile | undefined {
  return KUSTOMIZATION_FILES.map((name) => tree.getFile(joinPath(path, name))).find(Boolean);
}

/**
 * Collects every file that a kustomization reads. Kustomize is given only these, so it cannot read an unchecked file.
 */
export async function collectClosure(root: Folder, reader: ClosureReader): Promise<Closure> {
  const { tree } = root;
  const closure: Closure = {
    files: new Map(),
    problems: [],
    importers: [],
    generatedKinds: new Set(),
    leavesFolder: false,
    needsRestriction: false,
  };
  const visited = new Map<string, Json[]>();

  /** Returns the plugin configurations that the folder gathers. */
  async function visit(folder: string, asPlugin: boolean): Promise<Json[]> {
    const known = visited.get(`${asPlugin} ${folder}`);
    if (known) return known;
    visited.set(`${asPlugin} ${folder}`, []);
    const names = KUSTOMIZATION_FILES.filter((name) => addFile(joinPath(folder, name)));
    const file = names[0] && tree.getFile(joinPath(folder, names[0]));
    if (!file) {
      throw renderError(
        `${describeFile({ path: folder || ".", origin: tree.origin })} has no \`kustomization.yaml\`.`,
        {
          fix: "Add one, or list the folder's files instead.",
        },
      );
    }
    const { fields: kustomization, references, ...facts } = await reader.readKustomization(file);
    if (facts.legacyChartsKey) {
      const message = `${describeFile(file)} inflates a chart in a deprecated way, which is not rendered.`;
      await recordProblem(uncheckableError(message, { fix: "Use `helmCharts`." }), file, [facts.legacyChartsKey]);
    }
    for (const kind of facts.generatedKinds) closure.generatedKinds.add(kind);
    const remotes = references.filter(({ path, role }) => role === "resource" && !asPlugin && REMOTE.test(path));
    const omissions: Omission[] = [];
    const omit = async (omission: Omission): Promise<void> => {
      if (asPlugin) return recordProblem(new ProblemError({ ...omission.problem, file: undefined }), file, omission.at);
      // The line is looked for only if the kustomization is built.
      const problem = { ...omission.problem, file: getEditablePath(file) };
      closure.problems.push(problem);
      omissions.push({ ...omission, problem });
    };
    if (asPlugin && Object.keys(kustomization ?? {}).some((key) => !GATHERING_FIELD.test(key))) {
      await recordProblem(
        uncheckableError(`${describeFile(file)} rewrites a plugin's configuration, which is not safe to run.`),
        file,
        [],
      );
    }
    const gathered: Json[] = [];
    for (const reference of references.filter((local) => !remotes.includes(local))) {
      try {
        if (REMOTE.test(reference.path)) {
          await omit(omitRemoteFile(reference));
          continue;
        }
        const configurations = await follow(reference, folder, asPlugin);
        if (reference.role !== "plugin") {
          gathered.push(...configurations);
          continue;
        }
        const plugins = configurations.flatMap(extractObjects);
        const external =
          plugins.some(isExternalPlugin) && (await omitPlugins(plugins, { tree, path: folder }, reference.at));
        const run = external ? (external.omission.kept ?? []) : configurations;
        for (const path of run.flatMap((value) => findPluginPaths(value))) addPluginFile(folder, path);
        if (!external) continue;
        for (const [path, input] of external.files) closure.files.set(path, input);
        await omit(external.omission);
      } catch (error) {
        await recordProblem(error, file, reference.at);
      }
    }
    if (remotes.length + omissions.length > 0 || facts.hasCharts) {
      closure.importers.push({ path: joinPath(folder, names[0] ?? ""), file, kustomization, remotes, omissions });
    }
    const distinct = unique(gathered);
    visited.set(`${asPlugin} ${folder}`, distinct);
    return distinct;
  }

  async function follow({ path, role }: Reference, folder: string, insidePlugin: boolean): Promise<Json[]> {
    const asPlugin = role === "plugin" || (insidePlugin && role === "resource");
    if (/\n|^\s*\{/.test(path)) {
      closure.needsRestriction ||= MAY_ESCAPE.test(path);
      return parseInlineDocuments(path, asPlugin);
    }
    const target = resolveInTree(folder, path);
    const file = addFile(target);
    if (file) {
      if (!listParentFolders(target).includes(folder)) closure.leavesFolder = true;
      if (!asPlugin) return [];
      assertUnambiguous(await readSavedText(file), describeFile(file), true);
      return reader.readDocuments(file);
    }
    if (role !== "data" && tree.isFolder(target)) return visit(target, asPlugin);
    throw renderError(`${describeFile({ path: target, origin: tree.origin })} is listed, but does not exist.`, {
      fix: "Add the file, or correct the path; letter case counts.",
    });
  }

  function addPluginFile(folder: string, path: string): void {
    assertLocal(path);
    // Field paths such as /spec/replicas share the key `path`; Kustomize itself refuses files outside the folder.
    if (/^\/|\n/.test(path)) {
      closure.needsRestriction ||= MAY_ESCAPE.test(path);
      return;
    }
    const target = resolveInTree(folder, path);
    if (addFile(target) && !listParentFolders(target).includes(folder)) closure.leavesFolder = true;
  }

  function addFile(path: string): TreeFile | undefined {
    const file = tree.getFile(path);
    if (file) closure.files.set(path, file);
    return file;
  }

  async function recordProblem(error: unknown, file: TreeFile, at: readonly PathSegment[]): Promise<void> {
    const problem = getProblem(error);
    const canPointAtLine = problem.file === undefined && getEditablePath(file) !== undefined;
    closure.problems.push(
      canPointAtLine ? { ...problem, file: file.path, line: await reader.findLine(file, at) } : problem,
    );
  }

  await visit(root.path, false).catch((error) => closure.problems.push(getProblem(error)));
  return closure;
}

function assertLocal(path: string): void {
  if (REMOTE.test(path)) throw new ProblemError(describeRemoteFile(path));
}

function describeRemoteFile(path: string): UncheckedPart {
  const message = `The remote resource ${code(redactUrlPasswords(path))} is not fetched.`;
  return { kind: "unknown", message, fix: "Commit a copy to have it reviewed." };
}

function omitRemoteFile({ path, at }: Reference): Omission {
  const { name } = splitRemoteAddress(path);
  return { at, name, key: path, effect: getEffect(at[0]), problem: describeRemoteFile(path) };
}

function parseInlineDocuments(text: string, isPlugin: boolean): Json[] {
  if (isPlugin) assertUnambiguous(text, "An inline document", true);
  try {
    return parseAll(text);
  } catch (error) {
    throw renderError(`An inline document is not valid YAML: ${getErrorMessage(error)}.`, {
      fix: "Correct its indentation.",
    });
  }
}
