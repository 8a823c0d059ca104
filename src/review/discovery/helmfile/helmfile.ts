import { flatMapAsync, groupBy, unique } from "../../../lib/collections.ts";
import { digest } from "../../../lib/digest.ts";
import { getProblem, type Problem } from "../../../lib/errors.ts";
import { formatCanonical, getList, getString, getValue, isObject, type JsonObject } from "../../../lib/json.ts";
import { basename } from "../../../lib/paths.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { Source, Target } from "../../../model/target.ts";
import { USUAL_POLICY } from "../apply-policy.ts";
import type { Deployer, FileContext } from "../deployer.ts";
import { findStageInName } from "../environment.ts";
import { findOtherStateFiles, listUsualStateFiles, type StateFile } from "./entry-points.ts";
import { listMentionedPaths, listPossibleInputs } from "./possible-inputs.ts";
import { buildReleaseSource, collectOtherSettings, getReleaseNamespace } from "./release.ts";
import { getKubeContext, isEnabled, resolveRelease } from "./release-spec.ts";
import { type State, StateLoader } from "./state.ts";

/** helmfile does not uninstall a release that is only removed from the file. */
const POLICY = { ...USUAL_POLICY.helmfile, cascades: false };

/** Finds each helmfile in the repository, and makes a target of each release in each environment. */
export const helmfile: Deployer = {
  kinds: [],
  declares: () => false,
  declare: () => Promise.reject(new Error("No object declares a helmfile release.")),
  async findTargets(context, entryPoints) {
    const found = await readStateFiles(context, entryPoints);
    const included = new Set(found.flatMap((one) => one.included));
    const configured = context.config.environments.map(({ name }) => name);
    // A helmfile with no `environments` may have one file or one release for each.
    const targets = qualifySharedNames(found.filter(({ file }) => !included.has(file.path))).map((target) => ({
      ...target,
      environment:
        target.environment ??
        findStageInName(target.entryPoint ?? "", configured) ??
        findStageInName(target.name, configured),
    }));
    return [...groupBy(targets, ({ id }) => id).values()].flatMap((duplicates) =>
      duplicates.map((target, index) => (index === 0 ? target : { ...target, id: `${target.id}#${index + 1}` })),
    );
  },
};

/** Finding the others takes a scan of the repository, so the usual ones are read meanwhile. */
async function readStateFiles(context: FileContext, paths?: ReadonlySet<string | undefined>): Promise<ReadStateFile[]> {
  const read = (files: readonly StateFile[]): Promise<ReadStateFile[]> =>
    Promise.all(selectStateFiles(files, paths).map((file) => readStateFile(file, context)));
  const usual = listUsualStateFiles(context);
  const needsOthers = !paths || [...paths].some((path) => !usual.some(({ file }) => file.path === path));
  const found = await Promise.all([read(usual), needsOthers ? findOtherStateFiles(context).then(read) : []]);
  return found.flat().sort((a, b) => (a.file.path < b.file.path ? -1 : 1));
}

/** The ids of a `helmfile.d`'s releases are numbered across its files, so one of those cannot be read alone. */
function selectStateFiles(
  all: readonly StateFile[],
  paths: ReadonlySet<string | undefined> | undefined,
): readonly StateFile[] {
  if (!paths) return all;
  const wanted = all.filter(({ file }) => paths.has(file.path));
  return all.some((other) => !wanted.includes(other) && wanted.some(({ id }) => id === other.id)) ? all : wanted;
}

/** One top-level helmfile, as it is read for one environment. */
interface EntryPoint extends StateFile {
  environment: string;
  loader: StateLoader;
  states: State[];
  /** Why the states could not be read. */
  problem?: Problem;
  context: FileContext;
}

interface ReadStateFile extends StateFile {
  /** The other files that it reads. None of them is a helmfile of its own. */
  included: string[];
  targets: Target[];
}

async function readStateFile(stateFile: StateFile, context: FileContext): Promise<ReadStateFile> {
  const load = async (environment: string, isProbe: boolean): Promise<EntryPoint> => {
    const loader = new StateLoader(environment, context, isProbe);
    const entry = { ...stateFile, environment, loader, context, states: [] };
    return loader.load(stateFile.file).then(
      (states) => ({ ...entry, states }),
      (error) => ({ ...entry, problem: getProblem(error) }),
    );
  };
  // Reading one environment reveals which others there are.
  const probe = await load("default", true);
  const entries: EntryPoint[] = [];
  let unread = [...probe.loader.environments];
  for (let round = 0; round < 2 && unread.length > 0; round += 1) {
    entries.push(...(await Promise.all(unread.map((name) => load(name, false)))));
    const known = unique(entries.flatMap(({ loader }) => [...loader.environments]));
    unread = known.filter((name) => !entries.some(({ environment }) => environment === name));
  }
  if (entries.length === 0) entries.push(probe);
  const read = entries.flatMap(({ loader }) => [...loader.filesRead].map(({ path }) => path));
  const mentioned = entries.some(({ problem }) => problem) ? await listMentionedPaths(stateFile.file) : [];
  const included = unique([...read, ...mentioned]).filter((path) => path !== stateFile.file.path);
  return { ...stateFile, included, targets: (await Promise.all(entries.map(createTargets))).flat() };
}

/** Where helmfiles in several folders use one release name, such as `main`, the folder tells the targets apart. */
function qualifySharedNames(stateFiles: readonly ReadStateFile[]): Target[] {
  const all = stateFiles.flatMap(({ root, targets }) => targets.map((target) => ({ root, target })));
  const byName = groupBy(all, ({ target }) => target.name);
  return all.map(({ root, target }) => {
    const isShared = root !== "" && byName.get(target.name)?.some((other) => other.root !== root);
    return isShared ? { ...target, name: `${basename(root)}/${target.name}` } : target;
  });
}

async function createTargets(entry: EntryPoint): Promise<Target[]> {
  if (entry.problem) return [await createPlaceholderTarget(entry.problem, entry)];
  return flatMapAsync(entry.states, async (state) => {
    const releases = getList(state.spec, "releases").filter(isObject);
    return unique(await Promise.all(releases.map((release) => createReleaseTarget(release, state, entry))));
  });
}

async function createReleaseTarget(written: JsonObject, state: State, entry: EntryPoint): Promise<Target | undefined> {
  const context = { ...entry.context, filesRead: new Set([state.file, ...entry.loader.filesRead]) };
  let release = written;
  let sources: Source[] = [];
  try {
    release = await resolveRelease(written, state, context);
    if (!isEnabled(release, state)) return undefined;
    if (release.installed !== false) sources = [await buildReleaseSource(release, state, context)];
  } catch (error) {
    if (!isEnabled(release, state)) return undefined;
    sources = [await createUnrenderableSource(getProblem(error), formatCanonical(release), context.filesRead, entry)];
  }
  const name = String(release.name);
  const namespace = getReleaseNamespace(release, state);
  const id = [getGroup(entry), getString(release, "kubeContext"), namespace, name].filter(Boolean).join("/");
  const target = createTarget({ id, name, namespace, sources }, getKubeContext(release, state), entry);
  const waitsUntilReady = ["wait", "atomic"].some(
    (option) => (release[option] ?? getValue(state.spec, "helmDefaults", option)) === true,
  );
  return {
    ...target,
    policy: { ...target.policy, waitsUntilReady },
    declaredBy: [...context.filesRead],
    otherSettings: collectOtherSettings(release, state),
  };
}

/** Creates the one target that represents all the releases of a helmfile that could not be read. */
async function createPlaceholderTarget(problem: Problem, entry: EntryPoint): Promise<Target> {
  const { file, environment, loader } = entry;
  const scope = { unseen: "any-object", key: digest(file.id, problem.message) } as const;
  const source = await createUnrenderableSource({ ...problem, scope }, "", loader.filesRead, entry);
  // If reading failed before any environment was known, the target represents every environment.
  const covered = environment === "default" && loader.environments.size === 0 ? entry.id : getGroup(entry);
  const fields = { id: `${covered}:${file.path}`, name: file.path, namespace: undefined, sources: [source] };
  return { ...createTarget(fields, "", entry), standsFor: `${covered}/` };
}

function getGroup({ id, environment }: EntryPoint): string {
  return `${id}/${environment}`;
}

function createTarget(
  { id, name, namespace, sources }: Pick<Target, "id" | "name" | "namespace" | "sources">,
  kubeContext: string,
  entry: EntryPoint,
): Target {
  const { environment, file } = entry;
  return {
    id,
    name: environment === "default" ? name : `${name}/${environment}`,
    deployer: "helmfile",
    environment: environment === "default" ? undefined : environment,
    cluster: { kind: "helmfile", group: getGroup(entry), kubeContext },
    namespace,
    sources,
    policy: POLICY,
    entryPoint: file.path,
  };
}

async function createUnrenderableSource(
  problem: Problem,
  settings: string,
  filesRead: ReadonlySet<TreeFile>,
  { file, root, context }: EntryPoint,
): Promise<Source> {
  const files = await listPossibleInputs(root, [file, ...filesRead], context);
  const paths = files.map(({ path }) => path);
  return { type: "unrenderable", problem: { file: file.path, ...problem }, settings: digest(settings, paths), files };
}
