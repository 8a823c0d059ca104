import { createFileTree, excludeFiles, overlayFiles } from "../../../git/overlay.ts";
import type { GitSources } from "../../../git/repositories.ts";
import { mapAsync, unique } from "../../../lib/collections.ts";
import { ignoreProblem, type ProblemError, renderError, uncheckableError } from "../../../lib/errors.ts";
import { formatJson, getList, getString } from "../../../lib/json.ts";
import { basename, joinPath, listParentFolders, resolveInTree } from "../../../lib/paths.ts";
import { code } from "../../../lib/text.ts";
import type { FileTree, TreeFile } from "../../../model/files.ts";
import type { Resource } from "../../../model/resource.ts";
import type { FileContext } from "../deployer.ts";
import { applyCopy } from "./artifact-copy.ts";
import type { ReferenceLookup } from "./lookup.ts";
import { generatorSpec, parseSpec, type Reference, type RepositorySpec, repositorySpec } from "./schema.ts";
import { removeIgnoredFiles } from "./source-ignore.ts";

const BOOTSTRAP_SOURCE = "flux-system";
/** Limits the work for sources that include each other, or form a cycle. */
const MAX_SOURCES = 100;

/** Flux joins a path to the root of its source, so a leading slash means nothing. */
export function normalizeSourcePath(path: string): string {
  return resolveInTree("", path.replace(/^\/+/, ""));
}

/** A reference with no namespace means the namespace of the object that holds it. */
export function applyDefaultNamespace(holder: Pick<Resource, "namespace">, reference: Reference): Reference {
  return { ...reference, namespace: reference.namespace || holder.namespace };
}

export function createMissingSourceError({ kind, name, namespace }: Reference): ProblemError {
  const where = namespace ? ` in the namespace ${code(namespace)}` : "";
  return uncheckableError(`The source ${code(`${kind}/${name}`)}${where} is not found in git.`, {
    fix: "Check its name and namespace. If it is created elsewhere, review this part by hand.",
  });
}

/** Opens the files of a Flux source, as source-controller would package them. Throws a `ProblemError`. */
export function openArtifact(wanted: Reference, lookup: ReferenceLookup): Promise<FileTree> {
  const { tree, git, reader } = lookup.context;
  let opened = 0;
  const applyIgnores = (files: FileTree, ignore = ""): Promise<FileTree> =>
    reader.filterTree(files, `.sourceignore ${ignore}`, () => removeIgnoredFiles(files, ignore));

  async function open(reference: Reference): Promise<FileTree> {
    if (++opened > MAX_SOURCES) {
      throw uncheckableError(`${code(wanted.name)} includes itself, or is made of over ${MAX_SOURCES} sources.`);
    }
    if (reference.kind === "ExternalArtifact") return openExternalArtifact(reference);
    const source = await lookup.findSource(reference);
    if (!source && reference.name === BOOTSTRAP_SOURCE) return applyIgnores(tree);
    if (!source) throw createMissingSourceError(reference);
    if (source.kind === "GitRepository") return openGitRepository(source);
    throw uncheckableError(
      `The files of ${code(`${source.kind}/${source.name}`)} are not in git, and are not fetched.`,
    );
  }

  async function openGitRepository(source: Resource): Promise<FileTree> {
    const spec = parseSpec(source, repositorySpec);
    const { commit, name, branch } = spec.ref;
    const pinned = await findPinnedRevision(spec, git);
    const followsBranch = !commit && name?.startsWith("refs/heads/");
    const isThisRepository =
      !git.isOwn(spec.url) &&
      (followsBranch
        ? await isSyncedByOwnInstance(spec.url, lookup)
        : !pinned && (await syncsItsOwnFolder(source, lookup)));
    const whole = isThisRepository ? tree : await git.open(spec.url, pinned || branch || "master", tree);
    const included = new Map<string, TreeFile>();
    for (const { repository, fromPath = "", toPath } of spec.include) {
      const other = await open(applyDefaultNamespace(source, { kind: "GitRepository", name: repository.name }));
      const folder = normalizeSourcePath(toPath || repository.name);
      for (const [path, file] of other.listFolderLeniently(normalizeSourcePath(fromPath)))
        included.set(joinPath(folder, path), file);
    }
    const checkedOut = applySparseCheckout(whole, spec);
    return applyIgnores(included.size > 0 ? overlayFiles(checkedOut, included) : checkedOut, spec.ignore);
  }

  async function openExternalArtifact(reference: Reference): Promise<FileTree> {
    const generator = await lookup.findGenerator(
      ({ body, namespace }) =>
        (!namespace || !reference.namespace || namespace === reference.namespace) &&
        getList(body, "spec", "artifacts").some((artifact) => getString(artifact, "name") === reference.name),
    );
    if (!generator) throw createMissingSourceError(reference);
    const { sources, artifacts } = parseSpec(generator, generatorSpec);
    const files = new Map<string, TreeFile>();
    const trees = new Map<string, FileTree>();
    for (const copy of artifacts.find(({ name }) => name === reference.name)?.copy ?? []) {
      const source = sources.find(({ alias }) => copy.from.startsWith(`@${alias}/`));
      if (!source) {
        throw renderError(`No source of ${code(`ArtifactGenerator/${generator.name}`)} fits ${code(copy.from)}.`, {
          fix: "Start it with `@`, the `alias` of a source, and `/`.",
        });
      }
      const from = trees.get(source.alias) ?? (await open(applyDefaultNamespace(generator, source)));
      trees.set(source.alias, from);
      await applyCopy(copy, from, files);
    }
    return createFileTree(files, { label: `ExternalArtifact/${reference.name}`, fetch: [] });
  }

  return open(wanted);
}

async function findPinnedRevision({ url, ref }: RepositorySpec, git: GitSources): Promise<string | undefined> {
  const { commit, name, semver, tag } = ref;
  return commit || name || (semver && (await git.findTagInRange(url, semver))) || (tag && `refs/tags/${tag}`);
}

/**
 * The files of the other repositories and revisions that GitRepositories name, as far as they can be read. Undefined if
 * an address has a variable, and so may be any. Call it through `context.once`.
 */
export async function listOtherSourceFiles({
  tree,
  git,
  findPlainObjects,
}: FileContext): Promise<TreeFile[] | undefined> {
  const specs = (await findPlainObjects("GitRepository")).flatMap(
    ({ body }) => repositorySpec.safeParse(body.spec).data ?? [],
  );
  if (specs.some(({ url, ref }) => formatJson([url, ref]).includes("${"))) return undefined;
  const open = async (spec: RepositorySpec): Promise<FileTree> =>
    git.open(spec.url, (await findPinnedRevision(spec, git)) || spec.ref.branch || "master", tree);
  const trees = unique(await mapAsync(specs, (spec) => open(spec).catch(ignoreProblem)));
  return trees.flatMap((other) => (other === tree ? [] : other.listFiles()));
}

function applySparseCheckout(tree: FileTree, { sparseCheckout }: RepositorySpec): FileTree {
  const folders = sparseCheckout.map(normalizeSourcePath);
  if (folders.length === 0) return tree;
  return excludeFiles(tree, (path) => !listParentFolders(path).some((folder) => folders.includes(folder)));
}

/** A FluxInstance that lies in the folder that it syncs means the repository that holds it, whatever its URL. */
async function isSyncedByOwnInstance(url: string, { context }: ReferenceLookup): Promise<boolean> {
  return (await context.findPlainObjects("FluxInstance")).some(
    ({ body, file }) =>
      file &&
      getString(body, "spec", "sync", "url") === url &&
      listParentFolders(file.path).includes(normalizeSourcePath(getString(body, "spec", "sync", "path") ?? "")),
  );
}

/** The GitRepository that `flux bootstrap` writes always means the repository that holds it, whatever its URL. */
async function syncsItsOwnFolder(source: Resource, { context }: ReferenceLookup): Promise<boolean> {
  const getUrl = ({ body }: Resource): string | undefined => getString(body, "spec", "url");
  const paths = (await context.findPlainObjects("GitRepository"))
    .filter((candidate) => candidate.name === source.name && getUrl(candidate) === getUrl(source))
    .flatMap(({ file }) => (file && basename(file.path) === "gotk-sync.yaml" ? [file.path] : []));
  if (paths.length === 0) return false;
  return (await context.findPlainObjects("Kustomization")).some(
    ({ body, file }) =>
      file &&
      paths.includes(file.path) &&
      getString(body, "spec", "sourceRef", "name") === source.name &&
      listParentFolders(file.path).includes(normalizeSourcePath(getString(body, "spec", "path") ?? "")),
  );
}
