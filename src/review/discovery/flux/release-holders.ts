// A Flux repository often has one Kustomization for each HelmRelease, and building them all would take most of a
// review. These functions tell from text alone which of them can wait until a rule asks for their releases.
import { flatMapAsync, unique } from "../../../lib/collections.ts";
import { ignoreProblem } from "../../../lib/errors.ts";
import { formatJson, getList, getString, getValue } from "../../../lib/json.ts";
import { basename } from "../../../lib/paths.ts";
import { readSavedText } from "../../../lib/yaml/file.ts";
import { parseAll, YamlError } from "../../../lib/yaml/parse.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { Target } from "../../../model/target.ts";
import { readDeclaredKinds } from "../../render/helm/declared-kinds.ts";
import type { FileHints } from "../../render/hints.ts";
import { findKustomizationFile, KUSTOMIZATION_FILES } from "../../render/kustomize/closure.ts";
import { findKustomizeField } from "../../render/kustomize/references.ts";
import { extractObjects } from "../../render/manifests.ts";
import type { Plan } from "../../render/plan.ts";
import type { TargetSearch } from "../../rules/rule.ts";
import { findDisablingKustomization } from "../commented-out.ts";
import type { FileContext } from "../deployer.ts";
import type { Revision } from "../revision.ts";
import { listOtherSourceFiles } from "./sources.ts";

/** A HelmRelease that names one of these may take its chart from git. */
const GIT_CHART_KINDS = ["GitRepository", "ExternalArtifact", "HelmChart"];

/** Whether the target is a Flux Kustomization, or a guessed overlay, that can declare nothing but releases of charts from elsewhere. */
export async function holdsOnlyReleases(target: Target, side: Revision, context: FileContext): Promise<boolean> {
  if (target.declaration?.kind !== "Kustomization" && !target.isOverlay) return false;
  const plans = await side.getPlans(target);
  const hasRemoteBases = target.sources.some(({ unlistedKinds }) => unlistedKinds?.length);
  if (!hasRemoteBases && plans.some(({ kinds }) => kinds?.includes("Kustomization"))) return false;
  const files = plans.flatMap((plan) => plan.files);
  const doubtful = await context.scanner.filter(files, (hints) => Boolean(hints.mayDeclareMore || hints.unreadable));
  if (doubtful.length > 0 || !(await side.mayRender(target, ["HelmRelease"]))) return false;
  const values = await context.scanner.filter(
    files,
    ({ manifest, topKinds }) => !manifest || topKinds.includes("HelmRelease"),
  );
  if ((await flatMapAsync(values, (file) => readDeclaredKinds(file, context.parseCache))).length > 0) return false;
  if (context.once(hasCharts) && (await context.scanner.hasKind(files, GIT_CHART_KINDS))) return false;
  if (hasRemoteBases && (await mayRemotesShapeReleases(plans, context))) return false;
  // An overlay that is commented out is dropped once it is found to declare something.
  const [source] = target.sources;
  const own = target.isOverlay && source?.type === "kustomize" ? findKustomizationFile(source.folder) : undefined;
  return !own || !(await findDisablingKustomization(context.tree, own.path));
}

/** Remote bases mostly add CRDs or a controller. They are downloaded to find out, as a build would have to. */
async function mayRemotesShapeReleases(plans: readonly Plan[], { scanner }: FileContext): Promise<boolean> {
  const fetched = await flatMapAsync(plans, async (plan) => (await plan.fetchedFiles?.()) ?? []);
  if (fetched.length === 0) return false;
  // A component's patches reach the holder's own releases.
  const declaring = await scanner.filter(fetched, ({ mayDeclareMore, unreadable, kinds }) =>
    Boolean(mayDeclareMore || unreadable || kinds.includes("HelmRelease") || kinds.includes("Component")),
  );
  const own = plans.flatMap(({ files }) => files);
  return declaring.length > 0 || (await scanner.mentions(own, "valuesFrom"));
}

function hasCharts({ tree }: FileContext): boolean {
  return tree.listFiles().some(({ path }) => basename(path) === "Chart.yaml");
}

/** Whether one of the holder's releases may fit the search. When in doubt, it may. */
export async function mayHoldRelease(
  holder: Target,
  { isNear, mentioning, ...search }: TargetSearch,
  side: Revision,
  context: FileContext,
): Promise<boolean> {
  // No release that can wait reads a file of this repository.
  if (search.reading || (isNear && !isNear(holder))) return false;
  const kinds = search.includesDownloads ? undefined : search.kinds;
  if (!kinds && !mentioning) return true;
  const { scanner } = context;
  const own = await side.listFiles(holder);
  if (await scanner.mentions(own, "valuesFrom")) {
    const inValues = await context.once(listKindsInValues);
    if (!kinds || kinds.some((kind) => inValues.has(kind))) return true;
  }
  const charts = (await scanner.hasKind(own, GIT_CHART_KINDS)) ? await context.once(listOtherSourceFiles) : [];
  if (!charts) return true;
  const files = [...own, ...charts];
  if (kinds && !(await scanner.hasKind(files, kinds))) return false;
  return !mentioning || (await mayMention(holder, files, mentioning, context));
}

/** The kinds that are named by files from which a ConfigMap or Secret may take a release's values. */
async function listKindsInValues({ tree, scanner }: FileContext): Promise<Set<string>> {
  const files = tree.listFiles().filter(({ path }) => /\.(ya?ml|json)$/i.test(path));
  const mayHoldValues = ({ manifest, topKinds }: FileHints): boolean =>
    !manifest || topKinds.includes("ConfigMap") || topKinds.includes("Secret") || topKinds.includes("ResourceSet");
  return new Set((await scanner.listHints(files)).filter(mayHoldValues).flatMap(({ kinds }) => kinds));
}

/** Whether the holder's releases may have that text once Flux has substituted its variables. */
export async function mayMention(
  holder: Target,
  files: readonly TreeFile[],
  text: string | RegExp,
  { scanner }: FileContext,
): Promise<boolean> {
  if (await scanner.mentions(files, text)) return true;
  if (getValue(holder.declaration?.body, "spec", "postBuild") === undefined) return false;
  const namingReleases = await scanner.filter(files, ({ kinds }) => kinds.includes("HelmRelease"));
  return scanner.mentions(namingReleases, "${");
}

/** Whether a release of the holder may take from another repository a chart that declares targets of those kinds. */
export async function mayDeclareThroughChart(
  holder: Target,
  kinds: readonly string[],
  side: Revision,
  context: FileContext,
): Promise<boolean> {
  if (!(await context.scanner.hasKind(await side.listFiles(holder), GIT_CHART_KINDS))) return false;
  const files = await context.once(listOtherSourceFiles);
  return (
    !files ||
    context.scanner.hasKind(
      files.filter(({ path }) => path.includes("templates/")),
      kinds,
    )
  );
}

/** Whether the holder or its releases may take values from a Secret that git has in plain text. */
export async function mayReadSecrets(holder: Target, side: Revision, context: FileContext): Promise<boolean> {
  const names = await context.once(listPlainSecretNames);
  if (names.length === 0) return false;
  const files = await side.listFiles(holder);
  const variables = formatJson(getList(holder.declaration?.body, "spec", "postBuild", "substituteFrom"));
  if (names.some((name) => variables.includes(name)) && (await context.scanner.mentions(files, "${"))) return true;
  if (!(await context.scanner.mentions(files, "valuesFrom"))) return false;
  for (const name of names) if (await mayMention(holder, files, name, context)) return true;
  return false;
}

async function listPlainSecretNames({ tree, reader, findPlainObjects }: FileContext): Promise<string[]> {
  const written = (await findPlainObjects("Secret")).filter(({ body }) => body.sops === undefined);
  const kustomizations = tree.listFiles().filter(({ path }) => KUSTOMIZATION_FILES.includes(basename(path)));
  const generated = await flatMapAsync(kustomizations, async (file) => {
    const fields = (await reader.readKustomization(file).catch(ignoreProblem))?.fields;
    return getList(findKustomizeField(fields, "secretGenerator")?.value).map((entry) => getString(entry, "name"));
  });
  return unique([...written.map(({ name }) => name), ...generated]);
}

/** How many HelmReleases the holder's files define. A patch has the name of the release that it edits. */
export async function countReleases(
  holder: Target,
  side: Revision,
  { scanner, parseCache }: FileContext,
): Promise<number> {
  const files = await scanner.filter(await side.listFiles(holder), ({ topKinds }) => topKinds.includes("HelmRelease"));
  const names = await flatMapAsync(files, async (file) =>
    parseCache.getOrRead(file, "release names", async () => listReleaseNames(await readSavedText(file))),
  );
  return unique(names).length;
}

function listReleaseNames(text: string): (string | undefined)[] {
  // Nearly all of a release is its `spec`, which is parsed only if an anchor in it is needed.
  for (const part of [text.replace(/^spec:.*(?:\r?\n(?:[ #].*)?)*/gm, ""), text]) {
    try {
      const releases = parseAll(part)
        .flatMap(extractObjects)
        .filter(({ kind }) => kind === "HelmRelease");
      return releases.map((body) => getString(body, "metadata", "name"));
    } catch (error) {
      if (!(error instanceof YamlError)) throw error;
    }
  }
  return [];
}
