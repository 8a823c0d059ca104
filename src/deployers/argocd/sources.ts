import { canonicalText } from "../../diff/fields.ts";
import { broken, type Problem, ProblemError, problemOf, unknowable } from "../../model/errors.ts";
import { describeFile, type FileTree, type TreeFile } from "../../model/files.ts";
import type { Json, Step } from "../../model/json.ts";
import type { Folder, Source } from "../../model/target.ts";
import { code, listed } from "../../model/words.ts";
import { kustomizationIn } from "../../render/kustomize/closure.ts";
import { confinedPath, inFolder } from "../../system/paths.ts";
import type { DeclarationContext } from "../deployer.ts";
import { helmSource, valueFilesOf } from "./helm.ts";
import type { ApplicationSource, ApplicationSpec } from "./schema.ts";

export interface Application {
  name: string;
  spec: ApplicationSpec;
}

/** One entry of an Application's sources, with what is needed to resolve it. */
export interface SourceScope {
  application: Application;
  source: ApplicationSource;
  /** Where it is in the Application. */
  at: Step[];
  open(source: ApplicationSource): Promise<FileTree>;
}

const UNDERSTOOD: Readonly<Record<"helm" | "kustomize" | "directory", readonly string[]>> = {
  helm: ["releaseName", "namespace", "valueFiles", "ignoreMissingValueFiles", "values", "valuesObject", "skipCrds"],
  kustomize: [],
  directory: ["recurse"],
};

export async function sourcesOf(application: Application, context: DeclarationContext): Promise<Source[]> {
  const { sources, source } = application.spec;
  const entries: [ApplicationSource | undefined, Step[]][] = sources?.length
    ? sources.map((entry, index) => [entry, ["spec", "sources", index]])
    : [[source, ["spec", "source"]]];
  const open = async ({ repoURL, targetRevision }: ApplicationSource): Promise<FileTree> => {
    if (!repoURL?.trim()) throw broken("A source has no `repoURL`.", { fix: "Set it to the repository's address." });
    return context.git.open(repoURL, targetRevision?.trim() || "HEAD", context.tree);
  };
  const resolved = entries.map(async ([entry, at]): Promise<Source[]> => {
    if (!entry) return [unrenderable(problemOf(broken("The Application has no source.", { fix: "Add one." })), "", [])];
    if (sources?.length && entry.ref && !entry.path && !entry.chart) return [];
    const scope = { application, source: entry, at, open };
    try {
      return [await resolveSource(scope)];
    } catch (error) {
      const problem = { declaredAt: at, ...problemOf(error) };
      const settings = canonicalText([entry as Json, application.spec.destination?.namespace ?? null]);
      return [unrenderable(problem, settings, await filesWithinReach(scope))];
    }
  });
  return (await Promise.all(resolved)).flat();
}

async function resolveSource(scope: SourceScope): Promise<Source> {
  const { source, at } = scope;
  if (source.chart || source.repoURL?.startsWith("oci://")) {
    const chart = `${source.chart ?? ""} ${source.targetRevision ?? ""}`.trim();
    throw unknowable(`The chart ${code(chart)} of ${code(source.repoURL ?? "")} is not in git, and is not fetched.`);
  }
  const folder = await folderOf(scope);
  if (!folder.tree.isFolder(folder.path)) {
    throw broken(`The folder ${describeFile({ path: folder.path, origin: folder.tree.origin })} does not exist.`, {
      declaredAt: [...at, "path"],
      fix: "Correct `path`, or add the folder.",
    });
  }
  refuseUnsupported(scope, folder);
  const isSet = (block: object | undefined): boolean => Object.values(block ?? {}).some(Boolean);
  if (isSet(source.helm)) return helmSource(scope, folder);
  if (!isSet(source.directory)) {
    if (kustomizationIn(folder)) return { type: "kustomize", folder };
    if (folder.tree.file(inFolder(folder.path, "Chart.yaml"))) return helmSource(scope, folder);
  }
  const files = folder.tree.filesIn(folder.path, { recurse: source.directory?.recurse === true });
  return { type: "directory", files: new Map([...files].filter(([name]) => /\.(ya?ml|json|jsonnet)$/.test(name))) };
}

async function folderOf({ source, open }: SourceScope): Promise<Folder> {
  const tree = await open(source);
  if (!source.path) throw broken("A source has neither `path` nor `chart`.", { fix: "Set `path`; the top is `.`." });
  return { tree, path: confinedPath("", source.path) };
}

/** A render that ignored these would be wrong, and look right. */
function refuseUnsupported({ source, application }: SourceScope, { tree, path }: Folder): void {
  const options = (["helm", "kustomize", "directory"] as const).flatMap((block) =>
    Object.entries(source[block] ?? {})
      .filter(([key, value]) => !UNDERSTOOD[block].includes(key) && value && canonicalText(value as Json).length > 2)
      .filter(([key]) => !["version", "passCredentials"].includes(key))
      .map(([key]) => `${block}.${key}`),
  );
  const overrides = [".argocd-source.yaml", `.argocd-source-${application.name}.yaml`];
  const used = [
    ...options,
    ...(source.plugin ? ["plugin"] : []),
    ...overrides.filter((name) => tree.file(inFolder(path, name))),
  ];
  if (used.length > 0) throw unknowable(`The source uses ${listed(used.map(code))}, which leadline does not apply.`);
}

/** So that an edit to any of them still marks the target as affected. */
async function filesWithinReach(scope: SourceScope): Promise<TreeFile[]> {
  const reachable = (error: unknown): undefined => {
    if (!(error instanceof ProblemError)) throw error;
    return undefined;
  };
  const folder = scope.source.chart ? undefined : await folderOf(scope).catch(reachable);
  const own = folder?.tree.filesBelow(folder.path).values();
  const values = await Promise.all(valueFilesOf(scope, folder).map((file) => file.catch(reachable)));
  return [...(own ?? []), ...values.flatMap((file) => file ?? [])];
}

function unrenderable(problem: Problem, settings: string, files: TreeFile[]): Source {
  return { type: "unrenderable", problem, settings, files };
}
