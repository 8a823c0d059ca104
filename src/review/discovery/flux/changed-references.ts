import { listChangedFiles } from "../../../git/changed-files.ts";
import { flatMapAsync, unique } from "../../../lib/collections.ts";
import type { Resource } from "../../../model/resource.ts";
import { compareObjects } from "../../diff/compare.ts";
import type { FileContext } from "../deployer.ts";
import type { DiscoveryDependencies, Revisions } from "../revision.ts";
import { SIDE_NAMES, type TargetPair } from "../target-tree.ts";

/** The kinds that a HelmRelease names itself. */
const NAMED_KINDS = ["HelmRepository", "OCIRepository", "ConfigMap", "Secret"];
/** The kinds through which a HelmRelease may reach an object that it does not name. */
const INDIRECT_KINDS = ["HelmChart", "ArtifactGenerator", "ResourceSet"];
const REFERRED_KINDS = [...NAMED_KINDS, ...INDIRECT_KINDS, "GitRepository", "Bucket", "FluxInstance"];

/** Whether a review may leave unlisted the HelmReleases that the change cannot reach. */
export async function mayDeferReleases(
  { base, head }: Revisions,
  { config, git, listsAllReleases }: DiscoveryDependencies,
): Promise<boolean> {
  // A consumer's own files do not change, and any of its releases may take a chart from the repository under review.
  if (listsAllReleases || git.isConsumer) return false;
  // A release from any chart repository may then read files of this one.
  if (Object.keys(config.chartRepositories).length > 0) return false;
  // A promotion's chain is made of the releases of every environment.
  const hasVersions = [base, head].some(({ tree }) =>
    tree.listFiles().some(({ path }) => /(^|\/)versions\//.test(path)),
  );
  if (config.promotion.file || hasVersions) return false;
  return (await base.getCrdsKey()) === (await head.getCrdsKey());
}

/** The objects that a release may refer to, of the changed files. Flux is taken to apply them even if no target does. */
export function listChangedPlainObjects(sides: Revisions): Promise<Resource[]> {
  const paths = listChangedFiles(sides.base.tree, sides.head.tree).map(({ path }) => path);
  return flatMapAsync(SIDE_NAMES, (name) => sides[name].findPlainObjectsIn(paths, REFERRED_KINDS));
}

/** The objects that a release may refer to, and that differ between the pair's renders. */
export async function listChangedRenderedObjects(pair: TargetPair, sides: Revisions): Promise<Resource[]> {
  const [base = [], head = []] = await Promise.all(
    SIDE_NAMES.map(async (name) => {
      const target = pair[name];
      // Discovery looks for such objects in no chart.
      if (!target || target.sources.some(({ type }) => type === "helm")) return [];
      const { resources } = (await sides[name].renderDefault(target)).rendering;
      return resources.filter(({ kind }) => REFERRED_KINDS.includes(kind));
    }),
  );
  return compareObjects(base, head).flatMap(({ before, after }) => unique([before, after]));
}

/** The names by which a release could refer to the objects. Undefined if it could reach one without naming it. */
export async function listReferringNames(
  objects: readonly Resource[],
  { tree, scanner, findPlainObjects }: FileContext,
): Promise<string[] | undefined> {
  if (objects.length === 0) return [];
  if (objects.some(({ kind }) => !NAMED_KINDS.includes(kind))) return undefined;
  const indirect = await flatMapAsync(INDIRECT_KINDS, (kind) => findPlainObjects(kind));
  const files = tree.listFiles().filter(({ path }) => /\.(ya?ml|json)$/i.test(path));
  const data = await scanner.filter(
    files,
    ({ kinds, manifest }) => !manifest || kinds.includes("ConfigMap") || kinds.includes("Secret"),
  );
  const hasCopies = await scanner.mentions(data, "fluxcd.controlplane.io/copyFrom");
  return indirect.length > 0 || hasCopies ? undefined : unique(objects.map(({ name }) => name));
}
