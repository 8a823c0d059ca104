import type { ChangedFile } from "../../git/changed-files.ts";
import { once, unique } from "../../lib/collections.ts";
import { ignoreProblem } from "../../lib/errors.ts";
import { getObject, getValue, isObject, type Json } from "../../lib/json.ts";
import { basename, dirname, joinPath, listParentFolders } from "../../lib/paths.ts";
import { readDocuments, readSavedText } from "../../lib/yaml/file.ts";
import { USUAL_ENVIRONMENTS } from "../../model/environment.ts";
import { type FileTree, getEditablePath, type TreeFile } from "../../model/files.ts";
import type { Source, Target } from "../../model/target.ts";
import { KUSTOMIZATION_FILES } from "../render/kustomize/closure.ts";

/** What a file that no target reads seems to be. Anything else is an application's own business. */
export type DeployableKind =
  "manifest" | "release list" | "values" | "part of a chart" | "Jsonnet or CUE" | "submodule";

/** Keys that nearly every chart has, and that other programs' settings rarely do. */
const CHART_KEYS: readonly string[] = [
  "replicaCount",
  "nameOverride",
  "fullnameOverride",
  "imagePullSecrets",
  "podAnnotations",
  "podSecurityContext",
  "nodeSelector",
  "tolerations",
  "autoscaling",
];
/** Tools whose own settings have the form of a Kubernetes object. */
const TOOL_API =
  /^apiVersion: *["']?(skaffold|backstage\.io|eksctl\.io|k3d\.io|kind\.x-k8s\.io|chainsaw\.kyverno\.io|cli\.kyverno\.io)\/|"\$schema"/m;
const VALUES_NAME = /(^|[._-])values([._-]|$)/i;
const VALUES_FOLDER = /(^|\/)(helm-)?values\//i;
/** Settings that only a Kubernetes workload has. */
const CHART_PATHS: readonly (readonly string[])[] = [
  ["image", "tag"],
  ["image", "repository"],
  ["resources", "limits"],
  ["resources", "requests"],
  ["ingress", "enabled"],
  ["serviceAccount", "create"],
];

/** Such as `values-eu.yaml`, `prod.yaml` or `values/web.yaml`. */
export function isNamedLikeValues(path: string): boolean {
  const name = basename(path);
  return VALUES_NAME.test(name) || VALUES_FOLDER.test(path) || USUAL_ENVIRONMENTS.includes(name.replace(/\.\w+$/, ""));
}

/** Tells from its content and its neighbours whether a file that no target reads may be deployed all the same. */
export class UnclaimedFileClassifier {
  readonly #trees: readonly FileTree[];
  readonly #listNearbyFolders: () => Set<string>;
  readonly #listReachedFolders: () => Set<string>;
  readonly #listChartFolders: () => Set<string>;
  readonly #readChartKeys: () => Promise<Set<string>[]>;

  constructor(trees: readonly FileTree[], targets: readonly Target[]) {
    this.#trees = trees;
    this.#listChartFolders = once(() => new Set(this.#findFiles(/^Chart\.yaml$/).map(({ path }) => dirname(path))));
    this.#listNearbyFolders = once(() => {
      const helmfiles = this.#findFiles(/^helmfile.*\.(ya?ml|gotmpl)$/).map(({ path }) => dirname(path));
      return new Set([...this.#listChartFolders(), ...helmfiles, ...targets.flatMap(listTargetFolders)]);
    });
    this.#listReachedFolders = once(() => new Set(targets.flatMap(listReachedFolders)));
    this.#readChartKeys = once(async () => {
      const files = unique(
        [...this.#listChartFolders()].map((folder) => this.#findFile(joinPath(folder, "values.yaml"))),
      );
      const defaults = await Promise.all(files.map(readFirstDocument));
      return defaults.map((values) => new Set(Object.keys(getObject(values))));
    });
  }

  async classify({ path, before, after, isSubmodule }: ChangedFile): Promise<DeployableKind | undefined> {
    if (isSubmodule) return "submodule";
    const name = basename(path);
    if (KUSTOMIZATION_FILES.includes(name)) return "manifest";
    if (/\.(jsonnet|libsonnet|cue)$/.test(name)) return this.#isNearDeployment(path) ? "Jsonnet or CUE" : undefined;
    if (this.#isChartPart(path)) return "part of a chart";
    if (!/\.(ya?ml|json|gotmpl)$/i.test(name)) return undefined;
    for (const file of unique([after, before])) {
      const kind = await this.#classifyContent(file);
      if (kind) return kind === "settings" ? undefined : kind;
    }
    const isNear = this.#isNearDeployment(path);
    if (/\.json$/i.test(name)) return isNear && isNamedLikeValues(path) ? "values" : undefined;
    const isVersionsFile = basename(dirname(path)) === "versions" && isNamedLikeValues(name);
    const isValues =
      VALUES_NAME.test(name) || VALUES_FOLDER.test(path) || isVersionsFile || /\.ya?ml\.gotmpl$/.test(name);
    return isValues || isNear ? "values" : undefined;
  }

  /** Whether the file lies in or below a folder from which some target takes its chart, values or manifests. */
  isBesideTarget(path: string): boolean {
    return liesInAny(path, this.#listReachedFolders());
  }

  async #classifyContent(file: TreeFile): Promise<DeployableKind | "settings" | undefined> {
    const text = (await readSavedText(file).catch(ignoreProblem)) ?? "";
    const isJson = /\.json$/i.test(file.path);
    const hasKey = (key: string): boolean =>
      new RegExp(isJson ? `"${key}"\\s*:` : `^(- +|\\{.*)?["']?${key}["']? *:`, "m").test(text);
    if (hasKey("apiVersion") && hasKey("kind"))
      return TOOL_API.test(text) || !(hasKey("metadata") || hasKey("items")) ? "settings" : "manifest";
    if (isJson) return undefined;
    if ((hasKey("releases") && /^[\s-]*chart *:|\bchart: /m.test(text)) || hasKey("helmfiles")) return "release list";
    return (await this.#hasChartKeys(await readFirstDocument(file))) ? "values" : undefined;
  }

  async #hasChartKeys(document: Json | undefined): Promise<boolean> {
    if (!isObject(document)) return false;
    const keys = Object.keys(document);
    // A wrapper chart, and many a large one, keeps these settings one level down.
    if ([document, ...Object.values(document)].some(hasWorkloadSettings)) return true;
    return keys.length > 0 && (await this.#readChartKeys()).some((known) => keys.every((key) => known.has(key)));
  }

  #isNearDeployment(path: string): boolean {
    return liesInAny(path, this.#listNearbyFolders());
  }

  #isChartPart(path: string): boolean {
    return listParentFolders(path).some(
      (folder) =>
        this.#listChartFolders().has(folder) &&
        /^(templates\/|crds\/|charts\/|Chart\.(yaml|lock)$)/.test(path.slice(joinPath(folder, "").length)),
    );
  }

  #findFiles(name: RegExp): TreeFile[] {
    return this.#trees.flatMap((tree) => tree.listFiles().filter(({ path }) => name.test(basename(path))));
  }

  #findFile(path: string): TreeFile | undefined {
    return this.#trees.map((tree) => tree.getFile(path)).find(Boolean);
  }
}

/** The top of the repository holds every tool's settings, so a chart or helmfile there says little about its subfolders. */
function liesInAny(path: string, folders: ReadonlySet<string>): boolean {
  return listParentFolders(path).some((folder) => folders.has(folder) && (folder !== "" || dirname(path) === ""));
}

/** The folders of this repository from which a target takes its values or manifests. */
function listTargetFolders({ sources, guess }: Target): string[] {
  const folders = sources.flatMap((source) => (guess && source.type !== "helm" ? [] : listSourceFolders(source)));
  return folders.filter((folder) => folder !== "");
}

function listReachedFolders({ sources, declaredBy = [] }: Target): string[] {
  const charts = sources.flatMap((source) =>
    source.type === "helm" && "tree" in source.chart && !source.chart.tree.origin ? [source.chart.path] : [],
  );
  return [...charts, ...sources.flatMap(listSourceFolders), ...unique(declaredBy.map(getEditablePath)).map(dirname)];
}

function listSourceFolders(source: Source): string[] {
  if (source.type === "kustomize") return source.folder.tree.origin ? [] : [source.folder.path];
  const files = source.type === "helm" ? source.values : [...source.files.values()];
  return unique(unique(files.map(getEditablePath)).map(dirname));
}

async function readFirstDocument(file: TreeFile): Promise<Json | undefined> {
  return (await readDocuments(file).catch(ignoreProblem))?.[0];
}

function hasWorkloadSettings(values: Json): boolean {
  return [...CHART_KEYS.map((key) => [key]), ...CHART_PATHS].some((path) => getValue(values, ...path) !== undefined);
}
