import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../../config/schema.ts";
import type { GitSources } from "../../git/repositories.ts";
import { isBuiltIn, isClusterScoped, listBuiltInApis, stripApiKind } from "../../kubernetes/builtin-apis.ts";
import {
  buildClusterProfile,
  type ClusterAssumptions,
  type ClusterProfile,
  listCrdApis,
} from "../../kubernetes/profile.ts";
import { filterAsync, flatMapAsync, getOrCreate, unique } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import { getProblem } from "../../lib/errors.ts";
import { createPathMatcher } from "../../lib/glob.ts";
import { formatJson, getString, getValue } from "../../lib/json.ts";
import type { Limits } from "../../lib/limits.ts";
import type { FileTree, TreeFile } from "../../model/files.ts";
import type { RenderedObject, RenderOptions } from "../../model/output.ts";
import { CRD_KIND, type Resource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import { createCachingDiffer, type Differ } from "../diff/compare.ts";
import type { TemplateEngine } from "../discovery/helmfile/engine.ts";
import type { Revision } from "../discovery/revision.ts";
import type { FileHints } from "../render/hints.ts";
import type { Plan } from "../render/plan.ts";
import { hasUnreadFiles, isOutsideGit, listPossibleKinds, mayRenderName } from "../render/possible-objects.ts";
import type { Renderer } from "../render/renderer.ts";
import type { RenderServices } from "../render/services.ts";
import type { SourceReader } from "../render/source-reader.ts";
import type { TemplateHints } from "../render/template-hints.ts";
import type { Rendering, TargetResource } from "../rules/rule.ts";
import type { CrdIndex } from "./crd-index.ts";

/** What both sides of a review share. */
export interface ReviewDependencies extends RenderServices {
  config: Config;
  assumed: ClusterAssumptions;
  renderer: Renderer;
  git: GitSources;
  crds: CrdIndex;
  limits: Limits;
  /** Whether the operator lets the real helmfile evaluate the templates that `helmfileEngine` refuses. */
  allowsHelmfileTemplates: boolean;
  helmfileEngine: TemplateEngine;
}

export type Sides = Readonly<Record<"base" | "head", RevisionRenderer>>;

/** A target as its cluster would get it. */
export interface DefaultRender {
  rendering: Rendering;
  /** The APIs that were passed as `--api-versions`. */
  served: string[];
  /** The APIs that the target's charts ask `.Capabilities` about. */
  asked: string[];
  /** The asked APIs that the cluster may or may not have. */
  undeclared: string[];
}

/** Plans and renders the targets of one revision, base or head, each of them once. */
export class RevisionRenderer implements Revision {
  readonly tree: FileTree;
  readonly reader: SourceReader;
  readonly differ: Differ = createCachingDiffer();
  readonly answers: Map<unknown, unknown> = new Map();
  readonly #shared: ReviewDependencies;
  readonly #plans = new Map<Target, Promise<Plan[]>>();
  readonly #keys = new Map<Target, Promise<string>>();
  readonly #possibleKinds = new Map<Target, Promise<ReadonlySet<string> | undefined>>();
  readonly #allFiles = new Map<Target, Promise<TreeFile[]>>();
  readonly #hints = new Map<Target, Promise<TemplateHints>>();
  readonly #defaultRenders = new Map<Target, Promise<DefaultRender>>();
  readonly #renderedAt = new Map<Target, number>();
  readonly #clusters = new Map<string | undefined, ClusterProfile>();
  readonly #filesByKind = new Map<string, Promise<TreeFile[]>>();
  readonly #objectsInFiles = new Map<string, Promise<Resource[]>>();
  readonly #builtInApis = new Map<string, string[]>();
  #yamlFileList: TreeFile[] | undefined;
  #crdFiles: Promise<TreeFile[]> | undefined;
  #ids: Map<string, string> | undefined;
  #crdsKey: Promise<string> | undefined;

  constructor(tree: FileTree, shared: ReviewDependencies) {
    this.tree = tree;
    this.reader = shared.reader;
    this.#shared = shared;
  }

  getClusterProfile({ environment }: Target): ClusterProfile {
    return getOrCreate(this.#clusters, environment, () =>
      buildClusterProfile(this.#shared.config, this.#shared.assumed, environment),
    );
  }

  getPlans(target: Target): Promise<Plan[]> {
    return getOrCreate(this.#plans, target, () =>
      Promise.all(target.sources.map((source) => this.#shared.renderer.plan(source, this.getClusterProfile(target)))),
    );
  }

  async listFiles(target: Target): Promise<TreeFile[]> {
    return (await this.getPlans(target)).flatMap((plan) => plan.files);
  }

  /** If the key is equal at base and head, the change does not affect the target. */
  getRenderKey(target: Target): Promise<string> {
    return getOrCreate(this.#keys, target, async () => {
      const keys = (await this.getPlans(target)).map((plan) => plan.key);
      return formatJson([keys, target.namespace, this.getClusterProfile(target).apiVersions]);
    });
  }

  getHints(target: Target): Promise<TemplateHints> {
    return getOrCreate(this.#hints, target, async () =>
      this.#shared.scanner.combineHints(await this.#fetchAllFiles(target)),
    );
  }

  /** Whether the target's files name one of the kinds as that of an object. Downloads nothing. */
  async mayRender(target: Target, kinds: readonly string[]): Promise<boolean> {
    const possible = await this.listPossibleKinds(target);
    return !possible || kinds.some((kind) => possible.has(kind));
  }

  /** Undefined if the target may render any kind. */
  listPossibleKinds(target: Target): Promise<ReadonlySet<string> | undefined> {
    return getOrCreate(this.#possibleKinds, target, async () =>
      listPossibleKinds(await this.getPlans(target), this.#shared.scanner),
    );
  }

  /** Whether the target has a part whose text is not at hand, such as a chart that must be downloaded. */
  async hasUnreadParts(target: Target): Promise<boolean> {
    return target.sources.some(isOutsideGit) || hasUnreadFiles(await this.listFiles(target), this.#shared.scanner);
  }

  listRendered(): Set<Target> {
    return new Set(this.#defaultRenders.keys());
  }

  /** Renders only those of the targets whose text names the kind, and the name if one is given. */
  async findObjectsByKind(targets: readonly Target[], kind: string, name?: string): Promise<TargetResource[]> {
    const holders = await filterAsync(targets, (target) => this.mayRender(target, [kind]));
    return flatMapAsync(holders, async (target) => {
      if (name !== undefined && !(await mayRenderName(await this.getPlans(target), kind, name, this.#shared.scanner)))
        return [];
      const wanted = (await this.renderDefault(target)).rendering.resources.filter(
        (resource) => resource.kind === kind && (name === undefined || resource.name === name),
      );
      return wanted.map((resource) => ({ target, resource }));
    });
  }

  /**
   * The objects of a kind in plain manifests anywhere in the repository, or in those whose hints pass `test`. A file
   * that does not parse is skipped.
   */
  async findPlainObjects(kind: string, test?: (hints: FileHints) => boolean): Promise<Resource[]> {
    const { scanner } = this.#shared;
    const files = getOrCreate(this.#filesByKind, kind, () =>
      scanner.filter(this.#listYamlFiles(), ({ topKinds }) => topKinds.includes(kind)),
    );
    if (test) return this.#readPlainObjects(await scanner.filter(await files, test), [kind]);
    return getOrCreate(this.#objectsInFiles, kind, async () => this.#readPlainObjects(await files, [kind]));
  }

  /** Like `findPlainObjects`, in the files at those paths alone. */
  async findPlainObjectsIn(paths: readonly string[], kinds: readonly string[]): Promise<Resource[]> {
    const wanted = new Set(paths);
    const files = await this.#shared.scanner.filter(
      this.#listYamlFiles().filter(({ path }) => wanted.has(path)),
      ({ topKinds }) => topKinds.some((kind) => kinds.includes(kind)),
    );
    return this.#readPlainObjects(files, kinds);
  }

  #readPlainObjects(files: readonly TreeFile[], kinds: readonly string[]): Promise<Resource[]> {
    return flatMapAsync(files, async (file) =>
      (await this.#shared.parser.parseSavedObjects(file))
        .filter(({ kind }) => kinds.includes(String(kind)))
        .map((body) => createResource({ body, file, fromCrds: false }, undefined, 0)),
    );
  }

  /**
   * Whether Helm's own list of APIs must be replaced, because a chart may ask about a built-in API that the cluster
   * lacks. A chart that prints `KubeVersion` whole is left alone, since the replacement would change what it prints.
   */
  async #needsExactApis(target: Target, served: readonly string[]): Promise<boolean> {
    if (served.length === 0) return false;
    const hints = await this.getHints(target);
    const isDenied = (api: string): boolean => isBuiltIn(api) && stripApiKind(api) === api && !served.includes(api);
    return hints.readsApis && !hints.printsKubeVersion && (hints.asksIndirectly || hints.askedApis.some(isDenied));
  }

  #fetchAllFiles(target: Target): Promise<TreeFile[]> {
    return getOrCreate(this.#allFiles, target, async () =>
      flatMapAsync(await this.getPlans(target), async (plan) => [
        ...plan.files,
        ...((await plan.fetchedFiles?.()) ?? []),
      ]),
    );
  }

  #listYamlFiles(): TreeFile[] {
    if (this.#yamlFileList) return this.#yamlFileList;
    const ignored = createPathMatcher(this.#shared.config.ignore);
    this.#yamlFileList = this.tree.listFiles().filter(({ path }) => /\.(ya?ml|json)$/.test(path) && !ignored(path));
    return this.#yamlFileList;
  }

  async findAskedApis(files: readonly TreeFile[]): Promise<readonly string[]> {
    return (await this.#shared.scanner.combineHints(files)).askedApis;
  }

  /** The content id of the regular file at that path. Links are not followed. */
  getFileId(path: string): string | undefined {
    this.#ids ??= new Map(this.tree.listFiles().map((file) => [file.path, file.id]));
    return this.#ids.get(path);
  }

  /** Renders the target with the APIs that its cluster has. */
  renderDefault(target: Target): Promise<DefaultRender> {
    return getOrCreate(this.#defaultRenders, target, () => this.#renderForCluster(target));
  }

  /** The APIs that the target asks about and that CRDs in the repository add. Downloads nothing. */
  async findRepositoryApis(target: Target): Promise<string[]> {
    const { crds } = this.#shared;
    const asked = (await this.#listAskedApis(await this.listFiles(target))).filter((api) => !isBuiltIn(api));
    const crdApis = await crds.readApis(asked.length > 0 ? await this.#findFilesWithCrds() : []);
    return asked.filter((api) => crdApis.has(api));
  }

  async #listAskedApis(files: readonly TreeFile[], known?: TemplateHints): Promise<string[]> {
    const { scanner } = this.#shared;
    const { readsApis, askedApis, asksIndirectly } = known ?? (await scanner.combineHints(files));
    if (!readsApis) return [];
    const named = asksIndirectly ? await scanner.listNamedApis(files) : [];
    return unique([...askedApis, ...named.filter((api) => api.includes("."))]);
  }

  /** The asked APIs that CRDs add, in the target's own charts or elsewhere in the repository. */
  async #findCrdApis(target: Target, asked: readonly string[]): Promise<{ own: string[]; others: string[] }> {
    const custom = asked.filter((api) => !isBuiltIn(api));
    if (custom.length === 0) return { own: [], others: [] };
    const { crds } = this.#shared;
    const ownFiles = new Set(await this.#fetchAllFiles(target));
    const own = await crds.readApis([...ownFiles]);
    const others = await crds.readApis((await this.#findFilesWithCrds()).filter((file) => !ownFiles.has(file)));
    return { own: custom.filter((api) => own.has(api)), others: custom.filter((api) => others.has(api)) };
  }

  async render(target: Target, options: RenderOptions): Promise<Rendering> {
    if (options.repeat && (await this.getHints(target)).readsClock) await this.#waitForClock(target);
    const exact = await this.#needsExactApis(target, options.apiVersions);
    const parts = (await this.getPlans(target)).map(async (plan, sourceIndex) => {
      try {
        const { objects, problems } = await plan.render({ ...options, exact });
        return {
          resources: objects.map((object) => createResource(object, target.namespace, sourceIndex)),
          problems: problems.map((problem) => ({
            ...problem,
            fingerprint: problem.scope?.key,
            sourceIndex,
            fatal: false,
          })),
        };
      } catch (error) {
        return { resources: [], problems: [{ ...getProblem(error), fingerprint: plan.key, sourceIndex, fatal: true }] };
      }
    });
    const rendered = await Promise.all(parts);
    if (!options.repeat) this.#renderedAt.set(target, performance.now());
    return {
      target,
      resources: rendered.flatMap((part) => part.resources),
      problems: rendered.flatMap((part) => part.problems),
    };
  }

  /** `now` and `ago` move once a second, so two renders within one second could agree by chance. */
  async #waitForClock(target: Target): Promise<void> {
    const elapsed = performance.now() - (this.#renderedAt.get(target) ?? performance.now());
    if (elapsed < 1000) await sleep(1000 - elapsed);
  }

  /** Equal at base and head where the change touches no file with a CRD. */
  getCrdsKey(): Promise<string> {
    this.#crdsKey ??= this.#findFilesWithCrds().then((files) => digest(files.map(({ id }) => id)));
    return this.#crdsKey;
  }

  #findFilesWithCrds(): Promise<TreeFile[]> {
    this.#crdFiles ??= this.#shared.crds.findFilesWithCrds(this.#listYamlFiles());
    return this.#crdFiles;
  }

  async #renderForCluster(target: Target): Promise<DefaultRender> {
    const cluster = this.getClusterProfile(target);
    const asked = await this.#listAskedApis(await this.#fetchAllFiles(target), await this.getHints(target));
    const { own, others } = await this.#findCrdApis(target, asked);
    const certain = [
      ...(cluster.facts?.apiVersions ?? [
        ...getOrCreate(this.#builtInApis, cluster.kubeVersion, () => listBuiltInApis(cluster.kubeVersion)),
        ...others,
      ]),
      ...cluster.apiVersions.flatMap((api) => [stripApiKind(api), api]),
      ...asked.filter((api) => cluster.apiVersions.includes(stripApiKind(api))),
    ];
    const renderWith = async (crdApis: readonly string[]): Promise<DefaultRender> => {
      const served = unique([...certain, ...crdApis]).sort();
      const undeclared = (cluster.facts ? [] : asked).filter((api) => !isBuiltIn(api) && !served.includes(api));
      return { rendering: await this.render(target, { apiVersions: served }), served, asked, undeclared };
    };
    const withOwnCrds = await renderWith(own);
    if (own.length === 0 || withOwnCrds.rendering.problems.some(({ fatal }) => fatal)) return withOwnCrds;
    // A CRD may be in a subchart that is switched off. Then the target is rendered again without its API.
    const rendered = withOwnCrds.rendering.resources
      .filter(({ kind }) => kind === CRD_KIND)
      .flatMap(({ body }) => listCrdApis(body));
    return own.every((api) => rendered.includes(api))
      ? withOwnCrds
      : renderWith(own.filter((api) => rendered.includes(api)));
  }
}

function createResource(
  { body, file, fromCrds }: RenderedObject,
  defaultNamespace: string | undefined,
  sourceIndex: number,
): Resource {
  const apiVersion = getString(body, "apiVersion") ?? "";
  const kind = getString(body, "kind") ?? "";
  const name = String(getValue(body, "metadata", "name") ?? getValue(body, "metadata", "generateName") ?? "");
  const written = getValue(body, "metadata", "namespace");
  const effective = written ? String(written) : defaultNamespace;
  const namespace = isClusterScoped(apiVersion, kind) ? undefined : effective;
  return { apiVersion, kind, name, namespace, body, file, fromCrds, sourceIndex };
}
