import { flatMapAsync, getOrCreate, unique } from "../../lib/collections.ts";
import { getProblem, ignoreProblem, type Problem } from "../../lib/errors.ts";
import { formatJson } from "../../lib/json.ts";
import { readText, type TreeFile } from "../../model/files.ts";
import { isHelmfileState } from "./helmfile-hint.ts";
import type { ParseCache } from "./parse-cache.ts";

/**
 * What a file's text suggests, found without parsing it. A hint may be a false positive, but never a false negative.
 */
export interface FileHints {
  kinds: readonly string[];
  /** The kinds that the file's own documents may have, if it is no template. The others are only referred to. */
  topKinds: readonly string[];
  /** As part of a kustomization, the file may make objects, or kinds or names, that are written nowhere. */
  computesObjects?: boolean;
  /** The file may declare a target other than a HelmRelease for the same cluster. */
  mayDeclareMore?: boolean;
  /** As a chart's or a kustomization's own file, it may name something to download. */
  namesDownload?: boolean;
  /** The file tells Argo CD to pass it over. */
  hasSkipMarker?: boolean;
  /** The file has an address that helmfile looks a secret up by. */
  hasSecretRefs?: boolean;
  /** The file has the API version of an object that Flux deploys from. */
  namesFluxApi?: boolean;
  /** The file has the keys of a manifest. */
  manifest: boolean;
  /** The file uses `.Capabilities.APIVersions`. */
  readsApis: boolean;
  /** The APIs that the file asks `.Capabilities` about by name. */
  askedApis: readonly string[];
  /** The file asks `.Capabilities` about an API whose name is written elsewhere. */
  asksIndirectly: boolean;
  /** The file may render differently each time. */
  varies: boolean;
  readsClock: boolean;
  /** The file calls Helm's `lookup`. */
  looksUp: boolean;
  /** The file uses `.Capabilities.KubeVersion` whole, and not one of its fields. */
  printsKubeVersion: boolean;
  /** The file may hold Argo CD's own settings. */
  argoSettings: boolean;
  /** The file has the keys of a helmfile. */
  helmfileState?: boolean;
  /** Why the file could not be read. It may then hold anything. */
  unreadable?: Problem;
}

const KIND = /\bkind["']?[ \t]*:\s*["']?([A-Z]\w*)/g;
/** Matches a misspelt kind too, such as `deployment`, which must not make its file invisible. */
const ANY_KIND = /\bkind["']?[ \t]*:/;
const API =
  /(?<=["'`]|: )(?:[a-z0-9][a-z0-9.-]{0,252}\/v\d+(?:(?:alpha|beta)\d+)?(?:\/[A-Z]\w*)?|v1\/[A-Z]\w*)(?=["'`\s]|$)/g;
/**
 * An `apiVersion` at the start of a line, in a flow map or as a JSON key; not one nested in a values file or
 * playbook.
 */
const TOP_API_VERSION =
  /(?:^ ?["']?|^[ \t]*"|^(?:--- )?\{[^\n]{0,200}?"?)apiVersion["']?[ \t]*:[ \t]*["']?([^\s"',]*)/gm;
/** Tools whose settings look like manifests, and never reach a cluster. */
const TOOL_API =
  /^(skaffold\/|kind\.x-k8s\.io\/|k3d\.io\/|eksctl\.io\/|backstage\.io\/|kpt\.dev\/|builtin$|(kustomize|kubelet|kubeproxy|apiserver)\.config\.k8s\.io\/|kubeadm\.k8s\.io\/|audit\.k8s\.io\/)/;
export const ARGO_SETTINGS: RegExp =
  /argocd-cm\b|kustomize\\*\.?[bB]uildOptions|resource\.customizations|[cC]onfigManagementPlugin|kind"?: *["']?ArgoCD\b|\bcmp?"?:\s/;
const COMPUTES_OBJECTS =
  /\b(?:namePrefix|nameSuffix|replacements|vars|generators|transformers)["']? *:|\/(?:metadata\/name|metadata|kind)["']?(?:[\s,}]|$)|allow(?:Name|Kind)Change/im;
const OTHER_DECLARATION =
  /(kustomize\.toolkit\.fluxcd\.io|fluxcd\.controlplane\.io|argoproj\.io)\/v\d|flux-instance|flux2-sync|argocd-apps|kubeConfig/;
const FLUX_API = /((kustomize|helm)\.toolkit\.fluxcd\.io|fluxcd\.controlplane\.io)\/v\d/;
/** A dependency's repository, a remote resource, or a chart or generator that Kustomize runs. */
const NAMES_DOWNLOAD =
  /\brepository["']?: *["']?(https?|oci|@|alias)|(https?:|git@|ssh:|github\.com)(?<=(- +|[[,] *)["']?(https?:|git@|ssh:|github\.com))|\b(helmCharts|generators)["']? *:/;
export const SECRET_REF: RegExp = /\b(secret)?ref\+\w+:\/\//;
const ASKS = /APIVersions/i;
const RANDOM = /(?<![\w/-])(rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|htpasswd|bcrypt|shuffle|encryptAES|keys|values)\b/;
const CLOCK = /\b(now|ago)\b/;
const NOT_RENDERED = /\.(md|png|jpe?g|gif|svg|ico|pdf|t?gz|zip|bz2)$/i;

/** The hints of most values files. */
const NO_HINTS: FileHints = {
  kinds: [],
  topKinds: [],
  manifest: false,
  readsApis: false,
  askedApis: [],
  asksIndirectly: false,
  varies: false,
  readsClock: false,
  looksUp: false,
  printsKubeVersion: false,
  argoSettings: false,
};

/** Finds the hints of files. Each content is scanned once, however many targets, sides and reviews read it. */
export class Scanner {
  readonly #parseCache: ParseCache;
  readonly #hints = new Map<TreeFile, FileHints | Promise<FileHints>>();
  /** Thousands of files have the same hints, which are then held and saved once. */
  readonly #distinct = new Map<string, FileHints>();
  readonly #matches = new Map<string, Map<string, Promise<boolean>>>();

  constructor(parseCache: ParseCache) {
    this.#parseCache = parseCache;
  }

  async getHints(file: TreeFile): Promise<FileHints> {
    return this.#lookUp(file);
  }

  async listHints(files: readonly TreeFile[]): Promise<FileHints[]> {
    return this.#lookUpAll(files);
  }

  /** The files whose hints pass the test. */
  async filter(files: readonly TreeFile[], test: (hints: FileHints, file: TreeFile) => boolean): Promise<TreeFile[]> {
    const all = await this.#lookUpAll(files);
    return files.filter((file, index) => test(all[index] as FileHints, file));
  }

  /** A file that cannot be read may name any kind. */
  async hasKind(files: readonly TreeFile[], kinds: readonly string[]): Promise<boolean> {
    return (await this.#lookUpAll(files)).some(
      (hints) => hints.unreadable || hints.kinds.some((kind) => kinds.includes(kind)),
    );
  }

  /** Whether one of the files contains the text, or matches the pattern. An unreadable file counts as empty. */
  async mentions(files: readonly TreeFile[], text: string | RegExp): Promise<boolean> {
    // Thousands of targets may share one chart, whose files are then searched once.
    const known = getOrCreate(this.#matches, `${typeof text} ${text}`, () => new Map());
    const search = async (file: TreeFile): Promise<boolean> => {
      const content = (await readText(file).catch(ignoreProblem)) ?? "";
      return typeof text === "string" ? content.includes(text) : text.test(content);
    };
    return (await Promise.all(files.map((file) => getOrCreate(known, file.id, () => search(file))))).includes(true);
  }

  /** Every string in the files that is shaped like an API. */
  async listNamedApis(files: readonly TreeFile[]): Promise<string[]> {
    const read = async (file: TreeFile): Promise<string[]> =>
      this.#parseCache.getOrRead(file, "named APIs", async () => unique((await readText(file)).match(API) ?? []));
    const rendered = files.filter(({ path }) => !NOT_RENDERED.test(path));
    return unique(await flatMapAsync(rendered, async (file) => (await read(file).catch(ignoreProblem)) ?? []));
  }

  async combineHints(files: readonly TreeFile[]): Promise<FileHints> {
    const all = unique(await this.#lookUpAll(files));
    return {
      kinds: unique(all.flatMap((hints) => hints.kinds)),
      topKinds: unique(all.flatMap((hints) => hints.topKinds)),
      manifest: all.some((hints) => hints.manifest),
      readsApis: all.some((hints) => hints.readsApis),
      askedApis: unique(all.flatMap((hints) => hints.askedApis)),
      asksIndirectly: all.some((hints) => hints.asksIndirectly),
      varies: all.some((hints) => hints.varies),
      readsClock: all.some((hints) => hints.readsClock),
      looksUp: all.some((hints) => hints.looksUp),
      printsKubeVersion: all.some((hints) => hints.printsKubeVersion),
      argoSettings: all.some((hints) => hints.argoSettings),
    };
  }

  /**
   * Avoids promises where it can, because each file of a chart is looked up once for every target that uses the
   * chart.
   */
  #lookUpAll(files: readonly TreeFile[]): FileHints[] | Promise<FileHints[]> {
    const all = files.map((file) => this.#lookUp(file));
    return all.some((hints) => hints instanceof Promise) ? Promise.all(all) : (all as FileHints[]);
  }

  #lookUp(file: TreeFile): FileHints | Promise<FileHints> {
    const known = this.#hints.get(file);
    if (known) return known;
    return getOrCreate(this.#hints, file, () => {
      if (NOT_RENDERED.test(file.path)) return NO_HINTS;
      const found = this.#parseCache.getTrait(file, "hints", async (same) => {
        const hints = scan(await readText(same));
        return hints === NO_HINTS ? hints : getOrCreate(this.#distinct, formatJson(hints), () => hints);
      });
      if (!(found instanceof Promise)) return found;
      return found
        .catch((error): FileHints => ({ ...NO_HINTS, unreadable: getProblem(error) }))
        .then((hints) => {
          this.#hints.set(file, hints);
          return hints;
        });
    });
  }
}

function scan(decoded: string): FileHints {
  // Dropping NULs and undecodable bytes lets a manifest saved as UTF-16 be found too.
  const text = decoded.replace(/[\0\ufffd]/g, "");
  const argoSettings = ARGO_SETTINGS.test(text);
  // Kustomize's settings are not in a file of other objects, and those files are the large ones.
  const holdsObjects = /^kind: (?! *["']?(?:kustomization|component|$|[&*!#]))/im.test(text);
  const computesObjects = !holdsObjects && COMPUTES_OBJECTS.test(text);
  const mayDeclareMore = OTHER_DECLARATION.test(text);
  const namesDownload = !holdsObjects && NAMES_DOWNLOAD.test(text);
  const hasSkipMarker = text.includes("+argocd:skip-file-rendering");
  const hasSecretRefs = SECRET_REF.test(text);
  const isNotable =
    argoSettings || hasSecretRefs || hasSkipMarker || namesDownload || computesObjects || mayDeclareMore;
  if (!isNotable && !/\{\{|kind|releases:|helmfiles:/.test(text)) return NO_HINTS;
  const actions = listTemplateActions(text);
  const asking = actions.filter((action) => ASKS.test(action));
  const unquotedActions = keepFunctionNames(actions);
  const readsClock = CLOCK.test(unquotedActions);
  // Kustomize's own file has the same kind as Flux's object. Counting it would have every kustomization rendered in
  // search of Flux objects.
  const isKustomizeFile = text.includes("kustomize.config.k8s.io/") && !text.includes("kustomize.toolkit.fluxcd.io");
  const kinds = unique([...text.matchAll(KIND)].map((match) => match[1])).filter(
    (kind) => !(isKustomizeFile && kind === "Kustomization"),
  );
  return {
    kinds,
    topKinds: selectTopKinds(kinds, text),
    computesObjects,
    mayDeclareMore,
    namesDownload,
    hasSkipMarker,
    hasSecretRefs,
    namesFluxApi: FLUX_API.test(text),
    manifest: ANY_KIND.test(text) && hasManifestApi(text),
    helmfileState: isHelmfileState(text),
    readsApis: asking.length > 0,
    askedApis: unique(asking.flatMap((action) => action.match(API) ?? [])),
    asksIndirectly: asking.some((action) => /\.APIVersions(?!\.Has\s+")/.test(action)),
    varies: readsClock || RANDOM.test(unquotedActions),
    readsClock,
    argoSettings,
    printsKubeVersion: actions.some((action) => /\.KubeVersion(?!\.(Version|GitVersion|Major|Minor))/.test(action)),
    looksUp: /\blookup\s/.test(unquotedActions),
  };
}

/** Whether a Go template calls a function whose result may differ between runs. */
export function mayRenderDifferently(template: string): boolean {
  const names = keepFunctionNames(listTemplateActions(template));
  return CLOCK.test(names) || RANDOM.test(names);
}

function keepFunctionNames(actions: readonly string[]): string {
  return actions.map((action) => action.replace(/"[^"]*"|[.$]\w+/g, "_")).join(" ; ");
}

/** In ordinary block YAML, a document's own `kind` starts a line. In any other file, each kind may be a document's. */
function selectTopKinds(kinds: readonly string[], text: string): readonly string[] {
  if (kinds.length === 0) return kinds;
  const top = Array.from(text.matchAll(/^kind\b.*/gm), ([line]) => /^kind: +["']?(\w+)["']?\s*(#.*)?$/.exec(line)?.[1]);
  const startsPlainly = (document: string): boolean =>
    /^[A-Za-z]?$/.test(/^(?![ \t]*(?:#|\r?$))./m.exec(document)?.[0] ?? "");
  const isOrdinary =
    top.every((kind) => kind && !kind.endsWith("List")) &&
    !/^(?:<<|["'?&!]|items\b)|\r(?!\n)/m.test(text) &&
    text.split(/^---/m).every(startsPlainly);
  return isOrdinary ? kinds.filter((kind) => top.includes(kind)) : kinds;
}

function hasManifestApi(text: string): boolean {
  for (const [, api = ""] of removeCommonIndent(text).matchAll(TOP_API_VERSION)) if (!TOOL_API.test(api)) return true;
  return false;
}

/** A manifest pasted from a web page is often indented as a whole. */
function removeCommonIndent(text: string): string {
  const indent = /^( *)(?!---)[^\s#]/m.exec(text)?.[1];
  return indent ? text.replace(new RegExp(`^${indent}`, "gm"), "") : text;
}

/** The text between each `{{` and its `}}`, without template comments. */
function listTemplateActions(text: string): string[] {
  return text
    .split("{{")
    .slice(1)
    .map((rest) => rest.split("}}", 1)[0] ?? "")
    .filter((action) => !/^-?\s*\/\*/.test(action));
}
