import type { Problem } from "../lib/errors.ts";
import type { JsonObject, PathSegment } from "../lib/json.ts";
import type { DeclaredApplication } from "./application.ts";
import type { ClusterId } from "./cluster.ts";
import type { FileSet, FileTree, TreeFile } from "./files.ts";
import type { Output, RenderOptions } from "./output.ts";
import type { Resource } from "./resource.ts";

export type DeployerName = "argocd" | "flux" | "helmfile" | "helm" | "kubectl";

/** One thing that gets deployed, as one commit has it. */
export interface Target {
  /** Unique: it includes the target's parents. */
  id: string;
  name: string;
  deployer: DeployerName;
  environment: string | undefined;
  cluster: ClusterId;
  /** The namespace of the objects that name none. */
  namespace: string | undefined;
  sources: Source[];
  policy: ApplyPolicy;
  ignoredFields?: IgnoredFields[];
  ignoredDrift?: IgnoredDrift[];
  /** Set where the declaration says whether `namespace` gets created. */
  namespaceSetup?: NamespaceSetup;
  /** Set for a release that is uninstalled and installed again when one of these settings changes. */
  installation?: Installation;
  /** Set where nothing in git says that the target is deployed, or how. */
  guess?: Guess;
  /** Set on a guessed kustomization that a root of the repository most likely deploys. */
  isOverlay?: boolean;
  /** Set on a guessed kustomization in a folder that a Flux Kustomization from elsewhere names. */
  isSynced?: boolean;
  /** Set on the placeholder for an unreadable file: the id prefix of the targets that the file may declare. */
  standsFor?: string;
  /** The files that ask for it, where no object does, such as a helmfile and its environments' values. */
  declaredBy?: TreeFile[];
  /** The path of the top-level helmfile that leads to it. */
  entryPoint?: string;
  /** The settings in `declaredBy` that bear on its deploy, and that leadline does not model. */
  otherSettings?: JsonObject;
  parent?: Target;
  /** The object, rendered by the parent, that asks for this target. */
  declaration?: Resource;
  /** What `declaration` says, if it is an Argo CD Application. */
  application?: DeclaredApplication;
}

/** What is known of a target before it is listed. */
export interface TargetOutline
  extends Pick<Target, "id" | "name" | "deployer" | "environment" | "cluster" | "namespace" | "guess"> {
  parentId?: string | undefined;
}

export function getOutline({
  id,
  name,
  deployer,
  environment,
  cluster,
  namespace,
  guess,
  parent,
}: Target): TargetOutline {
  return { id, name, deployer, environment, cluster, namespace, guess, parentId: parent?.id };
}

/** Whether and how the deployer creates a target's namespace. */
export interface NamespaceSetup {
  creates: boolean;
  /** The setting that creates the namespace, worded to follow "Set". Not every deployer has one. */
  option?: string;
  /** The field of the declaration that names the namespace. */
  at: PathSegment[];
  /** Labels that the deployer puts on the namespace, but only if `creates` is true and no rendered Namespace has that name. */
  labels?: { values: JsonObject; at: PathSegment[] };
}

/** What identifies a Helm release to its deployer. */
export interface Installation {
  name: string;
  namespace: string;
  storageNamespace: string;
  /** A change of the chart's name is an upgrade, and not a new installation. */
  survivesChartRename: boolean;
}

/**
 * What a guessed target is. `defaults`: a chart with no values. `variant`: a chart with a `ci/` file. `files`:
 * anything else.
 */
export type Guess = "defaults" | "variant" | "files";

/** How the deployer treats what it is given. Rules read this, never the deployer's name. */
export interface ApplyPolicy {
  /** Objects that vanish from git are deleted from the cluster. */
  prunes: boolean;
  /** Pruning may come before the other objects are applied. Otherwise it always comes last. */
  mayPruneFirst?: boolean;
  /** A merge is deployed with no manual step. */
  syncsOnMerge: boolean;
  /** An automated sync starts only for a difference from the cluster, and hooks are not compared. */
  syncsOnlyIfOutOfSync?: boolean;
  /** An automated sync does not start if it would prune every object. */
  refusesEmpty?: boolean;
  /** Edits made in the cluster are undone. */
  selfHeals: boolean;
  /** Deleting the declaration, or uninstalling the release, deletes its objects. */
  cascades: boolean;
  /** False where CRDs outlive both pruning and a cascade. */
  deletesCrds: boolean;
  /** If false, a copy of each object is kept in an annotation, which holds at most 256 KiB. */
  appliesWithoutAnnotation: boolean;
  serverSide: boolean;
  /** Objects are deleted and created again, so a change to an immutable field goes through. */
  forceReplaces: boolean;
  /** A Helm release records what it deployed, and what drops out of that record is deleted, even if another target now deploys it. */
  keepsRelease: boolean;
  /** A new release name or namespace uninstalls the old release first. If false, the old release is left running. */
  uninstallsOnRename: boolean;
  /** An object that exists already is taken over. If false, the deploy is refused. */
  adopts: boolean;
  /** There is no default namespace, so a namespaced object that names none is refused. */
  needsNamespaces?: boolean;
  /** A Secret that is encrypted with SOPS fails the deploy, because the deployer is not set up to decrypt it. */
  refusesEncrypted?: boolean;
  /** What a client-side apply does with a field that the schema lacks. See `unknownFieldFate`. */
  unknownFields: "dropped" | "refused" | "by-helm-version";
  /** An object with one of these is a hook: run at some point of a deploy, and never pruned. */
  hookAnnotations: readonly string[];
  /** How a deploy is split into steps: by Argo CD's phases and waves, or by Helm's hooks. Undefined if it has one step. */
  ordersBy?: "waves" | "hooks";
  /** Helm waits for the ordinary objects to be ready before it runs the `post-` hooks. */
  waitsUntilReady?: boolean;
  /** The annotations that give one object a different policy. See `policyFor`. */
  exceptions: readonly PolicyException[];
}

export interface PolicyException {
  annotation: string;
  /** The exception applies if all of these are among the annotation's comma-separated values. */
  values: readonly string[];
  /** A label of that name counts too. */
  orLabel?: boolean;
  gives: Partial<Omit<ApplyPolicy, "exceptions">>;
}

/** Fields that the deployer leaves out when it compares git with the cluster. */
export interface IgnoredFields {
  selects(resource: Resource): boolean;
  fields: FieldPattern[];
  /** A sync that happens for another reason still writes these fields. */
  stillApplied: boolean;
  /** The fields that these managers own in the cluster are left out too. */
  managers: string[];
  /** The deployer's own settings ask for it, for every target. */
  isInstanceWide: boolean;
}

/** Fields whose edits in the cluster the deployer leaves alone. An edit in git may still be applied, so a diff shows it. */
export type IgnoredDrift = Pick<IgnoredFields, "selects" | "fields">;

/**
 * The path to a field. A step is a key or an index, `{}` for every entry of a list, or `{ where }` for the entries in
 * which a key has a value.
 */
export type FieldPattern = (string | { where?: { key: string; value: string } })[];

/** What an upgrade does with the files in a chart's `crds/`. No deployer deletes a removed CRD. */
export interface CrdHandling {
  /** The first deploy creates the CRDs. */
  installs: boolean;
  createsAdded: boolean;
  appliesEdited: boolean;
  /** Git cannot tell: an edited CRD is applied or not, depending on the state of the cluster. */
  mayApplyEdited?: boolean;
  /** The tool or setting that skips the files, as the subject of a sentence. */
  skippedBy: string;
  /** A change of set-up after which the deployer applies the files itself. */
  remedy?: string;
}

/** One input of a target: a chart, a kustomization, a folder of manifests, or objects that the deployer computes. */
export type Source = (HelmSource | KustomizeSource | DirectorySource | ComputedSource | UnrenderableSource) & {
  /** The entry of the target's `application` that asks for this source. */
  declaredAt?: PathSegment[];
  postRenderer?: PostRenderer;
  /** Kinds that the source may render though its files do not name them, as through a remote base. */
  unlistedKinds?: readonly string[];
  /** Inputs that could not be read. They are reported with the render, and may be why the render fails. */
  missingInputs?: Problem[];
  /** Texts that the source takes from Secrets, which must not be printed. Complete only after the render. */
  secrets?: ReadonlySet<string>;
};

/** What a deployer does to a render before it applies it: dropping hooks, patching, substituting variables. */
export interface PostRenderer {
  /** All that decides what `apply` does, beside `files`. */
  settings: string;
  /** Files that the deployer reads for this source, and that the renderer does not. */
  files: TreeFile[];
  /** Throws a `ProblemError`. */
  apply(output: Output): Promise<Output>;
}

export interface Folder {
  tree: FileTree;
  path: string;
}

/** A chart in a chart repository (`https://…`) or a registry (`oci://…`, without the chart's name). */
export interface PackagedChart {
  repository: string;
  name: string;
  /** A version, a range, a tag or a digest. */
  version: string;
  /** A regular expression in Go's syntax. Only the registry's tags that match it are held against the range. */
  tagFilter?: string;
}

/** What git says about a chart or remote source. A review shows the edits to it where it cannot show a render. */
export interface DeclaredInput {
  kind: "chart" | "dependency" | "source";
  name: string;
  version: string | undefined;
  /** Set for a chart that must be downloaded. */
  repository?: string;
  /** Lowest precedence first. */
  values?: TreeFile[];
  parameters?: HelmParameter[];
}

/** A chart of this repository that is rendered where the declared chart is out of reach. */
export interface GuessedChart {
  folder: Folder;
  message: string;
  fix: string;
}

export type HelmParameter =
  /** `text` is `name=value` as Helm parses it, commas and all. */
  { flag: "set" | "set-string"; text: string } | { flag: "set-file"; name: string; file: TreeFile };

export interface HelmSource {
  type: "helm";
  chart: Folder | PackagedChart;
  guessedChart?: GuessedChart;
  release: string;
  namespace: string;
  /** Lowest precedence first. Inline values are a file in memory. */
  values: TreeFile[];
  crds: CrdHandling;
  /** Paths inside a packaged chart, read before `values`. */
  valuesInChart?: { path: string; optional: boolean }[];
  /** `valuesInChart` and `values` take the place of the chart's own `values.yaml`. */
  replacesDefaults?: boolean;
  /** Edits to the chart, and to values files packaged with it, are deployed only with a new `version`. */
  waitsForVersion?: boolean;
  parameters?: HelmParameter[];
  /** Overrides the cluster's version. */
  kubeVersion?: string;
  apiVersions?: string[];
  /** The deployer renders with no cluster too, so Helm's `lookup` finds nothing in a real deploy either. */
  blindToCluster?: boolean;
  skipTests?: boolean;
  skipSchemaValidation?: boolean;
}

export interface KustomizeSource {
  type: "kustomize";
  folder: Folder;
  /** Files outside a kustomization's own folder may be read, as under Flux. */
  unrestricted?: boolean;
  /** The deployer fails on `helmCharts`, as Flux does. */
  refusesCharts?: boolean;
}

export interface DirectorySource {
  type: "directory";
  files: FileSet;
  /** Each `.json` file must hold one object, as under Argo CD. */
  strictJson?: boolean;
  /** Set where `files` has Jsonnet programs. */
  jsonnet?: JsonnetOptions;
}

export interface JsonnetOptions {
  /** The source's folder in its repository. */
  folder: string;
  /** The programs and all that they may import, by their paths in the repository. */
  files: FileSet;
  /** The folders in which imports are looked for, the last one first. */
  searchPath: string[];
  variables: { flag: "ext-str" | "ext-code" | "tla-str" | "tla-code"; name: string; value: string }[];
  /** Why the programs must not be run. */
  refusal: Problem | undefined;
}

/** Objects that the deployer works out itself. */
export interface ComputedSource {
  type: "computed";
  /** All that decides the output, beside `files`. */
  settings: string;
  files: TreeFile[];
  /** The files that its templates take values from. Those values are among `settings`. */
  parameterFiles?: TreeFile[];
  /** Kinds that the source may render though `files` do not name them. */
  kinds: string[];
  /** Throws a `ProblemError`. */
  render(options: RenderOptions & { kubeVersion: string }): Promise<Output>;
}

/** The placeholder for a source that cannot be rendered, so that a change to the source is still noticed. */
export interface UnrenderableSource {
  type: "unrenderable";
  problem: Problem;
  /** Whatever else would decide the render: addresses, revisions, options. */
  settings: string;
  /** Where the source is, and at which revision. */
  address?: Pick<DeclaredInput, "name" | "version">;
  /** The files that the source would read, as far as they can be found. */
  files: TreeFile[];
}
