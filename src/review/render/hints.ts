import { unique } from "../../lib/collections.ts";
import type { Problem } from "../../lib/errors.ts";
import { appendDecodedLines } from "./escaped-text.ts";
import { isHelmfileState } from "./helmfile-hint.ts";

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
  /** The file may have the label that makes a Secret one of Argo CD's clusters or repositories. */
  hasArgoSecrets?: boolean;
  /** The file has an address that helmfile looks a secret up by. */
  hasSecretRefs?: boolean;
  /** The file has the API version of an object that Flux deploys from. */
  namesFluxApi?: boolean;
  /** The file has the keys of a manifest. */
  manifest: boolean;
  /** The file may be a Go template. */
  hasActions?: boolean;
  /** The file may hold Argo CD's own settings. */
  argoSettings: boolean;
  /** The file has the keys of a helmfile. */
  helmfileState?: boolean;
  /** Why the file could not be read. It may then hold anything. */
  unreadable?: Problem;
}

const KIND = /\bkind["']{0,2}[ \t]*:\s*(?:[&!][!\w-]+\s+){0,2}["']{0,2}([A-Z]\w*)/g;
/** Where a kind is an alias, any anchored word may be that kind. */
const ALIASED_KIND = /\bkind["']?[ \t]*:[ \t]+\*\w/;
const ANCHORED_WORD = /&[\w-]+ +["']?([A-Z]\w*)/g;
/** Matches a misspelt kind too, such as `deployment`, which must not make its file invisible. */
const ANY_KIND = /\bkind["']?[ \t]*:/;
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

/** The hints of most values files. */
export const NO_HINTS: FileHints = {
  kinds: [],
  topKinds: [],
  manifest: false,
  argoSettings: false,
};

export function findHints(decoded: string): FileHints {
  const text = dropUndecodable(decoded);
  // Values and patches may hold whole manifests in quoted strings.
  const searched = appendDecodedLines(text);
  // Searching for a word is several times as fast as searching for a pattern, and rules out most files.
  const has = (pattern: RegExp, ...words: string[]): boolean =>
    words.some((word) => searched.includes(word)) && pattern.test(searched);
  const argoSettings = has(ARGO_SETTINGS, "cm", "ldOptions", ".customizations", "ManagementPlugin", "ArgoCD");
  // Kustomize's settings are not in a file of other objects, and those files are the large ones.
  const holdsObjects = /^kind: (?! *["']?(?:kustomization|component|$|[&*!#]))/im.test(text);
  const computesObjects = !holdsObjects && COMPUTES_OBJECTS.test(searched);
  const mayDeclareMore = has(OTHER_DECLARATION, "flux", "j.io/v", "-apps", "kubeConfig");
  const namesDownload = !holdsObjects && NAMES_DOWNLOAD.test(searched);
  const hasSkipMarker = text.includes("+argocd:skip-file-rendering");
  const hasSecretRefs = has(SECRET_REF, "ref+");
  const isNotable =
    argoSettings || hasSecretRefs || hasSkipMarker || namesDownload || computesObjects || mayDeclareMore;
  if (!isNotable && !/\{\{|kind|releases:|helmfiles:/.test(searched)) return NO_HINTS;
  // Kustomize's own file has the same kind as Flux's object. Counting it would have every kustomization rendered in
  // search of Flux objects.
  const isKustomizeFile =
    text.includes("kustomize.config.k8s.io/") && !searched.includes("kustomize.toolkit.fluxcd.io");
  const anchored = has(ALIASED_KIND, "&") ? searched.matchAll(ANCHORED_WORD) : [];
  const kinds = unique([...searched.matchAll(KIND), ...anchored].map((match) => match[1])).filter(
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
    hasArgoSecrets: searched.includes("/secret-type"),
    namesFluxApi: has(FLUX_API, "xcd."),
    manifest: ANY_KIND.test(text) && hasManifestApi(text),
    helmfileState: isHelmfileState(text),
    argoSettings,
    hasActions: searched.includes("{{"),
  };
}

/** Dropping NULs and undecodable bytes lets a file saved as UTF-16 be searched too. */
export function dropUndecodable(text: string): string {
  return text.replaceAll("\0", "").replaceAll("\ufffd", "");
}

/** In ordinary block YAML, a document's own `kind` starts a line. In any other file, each kind may be a document's. */
function selectTopKinds(kinds: readonly string[], text: string): readonly string[] {
  if (kinds.length === 0) return kinds;
  const top = Array.from(text.matchAll(/^kind\b.*/gm), ([line]) => /^kind: +["']?(\w+)["']?\s*(#.*)?$/.exec(line)?.[1]);
  if (kinds.every((kind) => top.includes(kind))) return kinds;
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
