import type { GitSources } from "../../../git/repositories.ts";
import { createMemoryFile } from "../../../git/snapshot.ts";
import { flatMapAsync, mapAsync } from "../../../lib/collections.ts";
import { digest } from "../../../lib/digest.ts";
import {
  getProblem,
  ignoreProblem,
  type Problem,
  ProblemError,
  renderError,
  uncheckableError,
} from "../../../lib/errors.ts";
import { isObject, type Json, type JsonObject, type PathSegment } from "../../../lib/json.ts";
import { dirname, joinPath, resolveInTree } from "../../../lib/paths.ts";
import { redactUrlPasswords } from "../../../lib/redact.ts";
import { code } from "../../../lib/text.ts";
import { findLineInFile } from "../../../lib/yaml/file.ts";
import { formatYaml } from "../../../lib/yaml/print.ts";
import { getEditablePath, type TreeFile } from "../../../model/files.ts";
import type { RenderOptions } from "../../../model/output.ts";
import type { DeclaredInput, Folder, KustomizeSource, Source } from "../../../model/target.ts";
import type { Plan } from "../plan.ts";
import type { RenderServices } from "../services.ts";
import { assertBuildable, type BuildInput } from "./build.ts";
import type { Importer } from "./closure.ts";
import { createChartSource } from "./helm-charts.ts";
import { collectImageOverrides } from "./image-overrides.ts";
import { getEffect, type Omission, removeEntries, splitRemoteAddress } from "./omissions.ts";
import { findKustomizeField } from "./references.ts";
import { parseRemoteBase } from "./remote.ts";

const MAX_REMOTES = 200;

/** What the layouts of one build share. */
export interface Scope extends Pick<RenderServices, "reader" | "toolRunner"> {
  source: KustomizeSource;
  git: GitSources;
  /** Plans an entry of `helmCharts`. */
  planChart(chart: Source): Promise<Plan>;
  /** Counts the remote bases met so far. The limit on their number also ends a cycle. */
  remotes: { count: number };
}

export interface LaidOutFiles extends BuildInput {
  /** The path that a kustomization must list to include these files. */
  entry: string;
  /** What could not be rendered into these files. */
  unseen: Problem[];
  /** The entries that were taken out of the kustomizations. */
  omitted: PlacedOmission[];
}

export interface PlacedOmission extends Omission {
  /** The path, among the laid out files, of the kustomization that had the entry. */
  kustomization: string;
}

/** A kustomization, a remote file or a chart, to be turned into files that Kustomize can build offline. */
export interface Layout extends Omit<Plan, "render"> {
  /** Throws a `ProblemError`. */
  layOut(options: RenderOptions): Promise<LaidOutFiles>;
}

/** A remote resource or a chart that a kustomization includes. */
interface Import {
  importer: Importer;
  at: PathSegment[];
  /** The remote address in the kustomization. A chart has none. */
  address?: string;
  name: string;
  layout: Layout;
}

/**
 * Plans how to turn a kustomization, with its remote bases and charts, into local files. Nothing is downloaded until
 * `fetchedFiles` or `layOut` is called.
 */
export async function planLayout(folder: Folder, scope: Scope): Promise<Layout> {
  const closure = await scope.reader.readClosure(folder);
  const imports = await flatMapAsync(closure.importers, (importer) => planImports(importer, folder, scope));
  const layouts = imports.map(({ layout }) => layout);
  const own = [...closure.files.values()];

  async function layOut(options: RenderOptions): Promise<LaidOutFiles> {
    // Kustomize gets these rewritten, so they are not among the files of the run.
    scope.reader.markRead(closure.importers.map(({ file }) => file));
    const omitted = await flatMapAsync(closure.importers, (importer) => placeOmissions(importer, scope));
    const ofOmissions = closure.importers.flatMap(({ omissions }) => omissions.map(({ problem }): Problem => problem));
    const problems = closure.problems.filter((problem) => !ofOmissions.includes(problem));
    const whole: LaidOutFiles = { ...closure, problems, entry: folder.path, unseen: [], omitted: [...omitted] };
    assertBuildable(whole);
    if (closure.importers.length === 0) return whole;
    const files = new Map(closure.files);
    const entries = new Map<Import, string>();
    for (const [index, part] of imports.entries()) {
      const laidOut = await part.layout.layOut(options).catch((error) => omitImport(error, part));
      if ("kustomization" in laidOut) {
        omitted.push(laidOut);
        whole.omitted.push(laidOut);
        continue;
      }
      const mount = `.leadline-import-${index}`;
      const place = (path: string): string => joinPath(dirname(part.importer.path), `${mount}/${path}`);
      for (const [path, file] of laidOut.files) files.set(place(path), file);
      for (const inner of laidOut.omitted) {
        // The version of the import decides what it includes in turn.
        const key = digest(inner.key, part.address);
        whole.omitted.push({ ...inner, key, kustomization: place(inner.kustomization) });
      }
      entries.set(part, `./${mount}/${laidOut.entry}`);
      whole.unseen.push(...laidOut.unseen);
      whole.leavesFolder ||= laidOut.leavesFolder;
      whole.needsRestriction ||= laidOut.needsRestriction;
    }
    for (const importer of closure.importers) {
      const own = omitted.filter(({ kustomization }) => kustomization === importer.path);
      const write = (path: string, documents: readonly Json[]): void => {
        const text = documents.map((document) => formatYaml(document)).join("---\n");
        files.set(path, createMemoryFile(path, text, { label: "the build", fetch: [] }));
      };
      const fields = rewriteKustomization(importer, [...entries]);
      for (const [index, { at, kept = [] }] of own.entries()) {
        const [list, name] = [fields[String(at[0])], `.leadline-plugins-${index}.yaml`];
        if (kept.length === 0) continue;
        write(joinPath(dirname(importer.path), name), kept);
        fields[String(at[0])] = Array.isArray(list) ? list.with(Number(at[1]), name) : [name];
      }
      const dropped = own.filter(({ kept = [] }) => kept.length === 0).map(({ at }) => at);
      write(importer.path, [removeEntries(fields, dropped)]);
    }
    return { ...whole, files };
  }

  return {
    key: digest(
      "kustomize",
      scope.toolRunner.getFileSetKey(closure.files),
      folder.path,
      closure.problems.map(({ message }) => message),
      layouts.map(({ key }) => key),
    ),
    files: [...own, ...layouts.flatMap(({ files }) => files)],
    claims: [...own, ...layouts.flatMap(({ claims }) => claims)],
    kinds: [...closure.generatedKinds, ...layouts.flatMap(({ kinds = [] }) => kinds)],
    isLiteral: imports.every(({ address, layout }) => address !== undefined && layout.isLiteral !== false),
    hasRemotes: imports.length > 0,
    fetchedFiles: () => flatMapAsync(layouts, async (layout) => (await layout.fetchedFiles?.()) ?? []),
    listInputs: async () => {
      const overrides = await collectImageOverrides(own, scope.reader);
      return flatMapAsync(imports, (part) => listImportInputs(part, overrides));
    },
    layOut,
  };
}

function placeOmissions({ path, file, omissions }: Importer, { reader }: Scope): Promise<PlacedOmission[]> {
  return mapAsync(omissions, async (omission) => {
    const line = omission.problem.file === undefined ? undefined : await reader.findLine(file, omission.at);
    return { ...omission, problem: { ...omission.problem, line }, kustomization: path };
  });
}

async function listImportInputs({ address, layout }: Import, values: TreeFile[]): Promise<DeclaredInput[]> {
  const inner = (await layout.listInputs?.().catch(ignoreProblem)) ?? [];
  return address === undefined ? inner : [{ kind: "source", ...splitRemoteAddress(address), values }, ...inner];
}

async function planImports(importer: Importer, { tree }: Folder, scope: Scope): Promise<Import[]> {
  const folder = { tree, path: dirname(importer.path) };
  const charts = findKustomizeField(importer.kustomization, "helmCharts");
  return Promise.all([
    ...importer.remotes.map(async ({ path: address, at }) => {
      const layout = await planRemote(address, folder, scope).catch(createFailingLayout);
      return { importer, at, address, name: splitRemoteAddress(address).name, layout };
    }),
    ...[charts?.value ?? []].flat().map(async (entry, index) => {
      const layout = await planChartEntry(entry, importer, folder, scope).catch(createFailingLayout);
      const name = String(findKustomizeField(entry, "name")?.value ?? "");
      return { importer, at: [charts?.key ?? "", index], name, layout: { ...layout, key: digest(layout.key, entry) } };
    }),
  ]);
}

async function planRemote(address: string, { tree }: Folder, scope: Scope): Promise<Layout> {
  const { git } = scope;
  const shown = redactUrlPasswords(address);
  if (++scope.remotes.count > MAX_REMOTES) {
    throw uncheckableError(`Remote bases include each other, or number over ${MAX_REMOTES}, at ${code(shown)}.`);
  }
  const base = parseRemoteBase(address);
  if (!base) {
    return deferLayout(async () => {
      const file = createMemoryFile("resource.yaml", await git.fetcher.get(address), { label: shown, fetch: [] });
      return { key: file.id, files: [file], claims: [], layOut: async () => layOutSingleFile(file, []) };
    });
  }
  const open = async (): Promise<Layout> =>
    planLayout({ tree: await git.open(base.url, base.revision, tree), path: resolveInTree("", base.path) }, scope);
  if (!git.follows(base.url, base.revision)) return deferLayout(open);
  // The base is in the repository under review, so the change may edit it and its files must be in the key.
  if (tree.origin === undefined) return open();
  throw uncheckableError(`${code(shown)} leads back to this repository from another, and is not followed.`);
}

async function planChartEntry(entry: Json, importer: Importer, folder: Folder, scope: Scope): Promise<Layout> {
  if (scope.source.refusesCharts) {
    throw renderError("Flux does not inflate `helmCharts`.", { fix: "Deploy the chart with a HelmRelease." });
  }
  const { render, ...known } = await scope.planChart(createChartSource(entry, importer.kustomization, folder));
  return {
    ...known,
    async layOut(options) {
      const { objects, problems } = await render(options);
      const text = objects.map(({ body }) => formatYaml(body)).join("---\n");
      return layOutSingleFile(createMemoryFile("chart.yaml", text, { label: "helmCharts", fetch: [] }), problems);
    },
  };
}

/** Plans a remote only when it is needed. The render key covers just its address, which is in the kustomization. */
function deferLayout(plan: () => Promise<Layout>): Layout {
  let planned: Promise<Layout> | undefined;
  const planOnce = (): Promise<Layout> => {
    planned ??= plan().catch(createFailingLayout);
    return planned;
  };
  return {
    key: "remote",
    files: [],
    claims: [],
    fetchedFiles: () =>
      planOnce().then(async ({ files, fetchedFiles }) => [...files, ...((await fetchedFiles?.()) ?? [])]),
    layOut: async (options) => (await planOnce()).layOut(options),
  };
}

function createFailingLayout(error: unknown): Layout {
  return { key: getProblem(error).message, files: [], claims: [], layOut: () => Promise.reject(error) };
}

function layOutSingleFile(file: TreeFile, unseen: Problem[]): LaidOutFiles {
  const files = new Map([[file.path, file]]);
  return { files, entry: file.path, unseen, omitted: [], problems: [], leavesFolder: false, needsRestriction: false };
}

/** Leaves out an import that leadline cannot see. Throws a `ProblemError` for one that is broken. */
async function omitImport(error: unknown, { importer, at, address, name, layout }: Import): Promise<PlacedOmission> {
  const { file, path } = importer;
  let problem = getProblem(error);
  if (problem.file === undefined && getEditablePath(file) !== undefined)
    problem = { ...problem, file: file.path, line: await findLineInFile(file, at) };
  if (problem.kind === "broken") throw new ProblemError(problem);
  return { at, name, key: digest(address, layout.key), effect: getEffect(at[0]), problem, kustomization: path };
}

/** The kustomization with each import replaced by the place where it is laid out. */
function rewriteKustomization(importer: Importer, entries: readonly [Import, string][]): JsonObject {
  const { kustomization } = importer;
  const own = entries.filter(([part]) => part.importer === importer);
  const replaceAddress = (value: Json): Json =>
    Array.isArray(value) ? value.map(replaceAddress) : (own.find(([{ address }]) => address === value)?.[1] ?? value);
  const copy: JsonObject = Object.fromEntries(
    Object.entries(isObject(kustomization) ? kustomization : {})
      .filter(([key]) => !/^helm(charts|globals)$/i.test(key))
      .map(([key, value]) => [key, own.some(([{ at }]) => at[0] === key) ? replaceAddress(value) : value]),
  );
  const charts = own.filter(([{ address }]) => address === undefined).map(([, entry]) => entry);
  const resources = findKustomizeField(copy, "resources");
  return { ...copy, [resources?.key ?? "resources"]: [resources?.value ?? [], charts].flat() };
}
