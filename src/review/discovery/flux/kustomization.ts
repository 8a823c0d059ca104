import { overlayFiles } from "../../../git/overlay.ts";
import { createYamlFile } from "../../../git/snapshot.ts";
import { renderError } from "../../../lib/errors.ts";
import { formatJson, type JsonObject } from "../../../lib/json.ts";
import { joinPath } from "../../../lib/paths.ts";
import { describeFile, type FileSet } from "../../../model/files.ts";
import type { ApplyPolicy, Folder, Source } from "../../../model/target.ts";
import { findKustomizationFile, KUSTOMIZATION_FILES } from "../../render/kustomize/closure.ts";
import { USUAL_POLICY } from "../apply-policy.ts";
import { editKustomization, generateKustomization } from "./kustomization-file.ts";
import type { ReferenceLookup } from "./lookup.ts";
import { applyCommonMetadata } from "./metadata.ts";
import { hasCustomSchema, keepBuiltInSchema } from "./openapi.ts";
import { readVariables, substituteVariables } from "./post-build.ts";
import type { KustomizationSpec } from "./schema.ts";
import { stripSopsMetadata } from "./sops.ts";
import { applyDefaultNamespace, normalizeSourcePath, openArtifact } from "./sources.ts";

/** The kinds that are looked for in a remote base: those that declare a target, and those that they refer to. */
export const REMOTE_KINDS: readonly string[] = `Kustomization HelmRelease FluxInstance ResourceSet
  ResourceSetInputProvider GitRepository HelmRepository OCIRepository HelmChart ArtifactGenerator ConfigMap
  Secret`.split(/\s+/);

export function getKustomizationPolicy({
  prune = false,
  force = false,
  suspend,
  deletionPolicy,
  decryption,
}: KustomizationSpec): ApplyPolicy {
  return {
    ...USUAL_POLICY.flux,
    prunes: prune,
    cascades: deletionPolicy === "MirrorPrune" ? prune : deletionPolicy !== "Orphan",
    syncsOnMerge: !suspend,
    selfHeals: !suspend,
    forceReplaces: force,
    needsNamespaces: true,
    refusesEncrypted: !decryption,
  };
}

/** Describes how Flux builds a Kustomization, including `postBuild`. Throws a `ProblemError`. */
export async function buildKustomizationSource(spec: KustomizationSpec, lookup: ReferenceLookup): Promise<Source> {
  const tree = await openArtifact(applyDefaultNamespace(lookup.declaration, spec.sourceRef), lookup);
  const folder = { tree, path: normalizeSourcePath(spec.path) };
  if (!tree.isFolder(folder.path)) {
    throw renderError(`The folder ${describeFile({ path: folder.path, origin: tree.origin })} does not exist.`, {
      cause: "source-path-missing",
      declaredAt: ["spec", "path"],
      fix: "Correct `path`, or add the folder and check that `.sourceignore` keeps it.",
    });
  }
  const written = findKustomizationFile(folder);
  const variables = await readVariables(spec, lookup);
  const secrets = new Set<string>();
  const buildFolder = await prepareBuildFolder(folder, spec, lookup);
  const { importers } = await lookup.context.reader.readClosure(buildFolder);
  return {
    type: "kustomize",
    folder: buildFolder,
    unlistedKinds: importers.some(({ remotes }) => remotes.length > 0) ? REMOTE_KINDS : [],
    unrestricted: true,
    refusesCharts: true,
    secrets,
    postRenderer: {
      // Without `decryption` the same objects may be refused, so a change to it must affect the target.
      settings: formatJson([variables, spec.commonMetadata, !spec.decryption]),
      files: written ? [written] : [],
      async apply(built) {
        const readable = stripSopsMetadata(built, secrets);
        return applyCommonMetadata(
          variables ? substituteVariables(readable, variables, secrets) : readable,
          spec.commonMetadata,
        );
      },
    },
  };
}

/** Returns the folder with the kustomization file that Flux would write into it before building. */
async function prepareBuildFolder(
  folder: Folder,
  spec: KustomizationSpec,
  { context, declaration }: ReferenceLookup,
): Promise<Folder> {
  const written = findKustomizationFile(folder);
  // A broken build fails with or without the edits, and only the original file has line numbers to report.
  if (written && (await context.reader.readClosure(folder)).problems.some(({ kind }) => kind === "broken"))
    return folder;
  const document = written ? (await context.reader.readDocuments(written))[0] : generateKustomization(folder);
  const path =
    KUSTOMIZATION_FILES.map((name) => joinPath(folder.path, name)).find((taken) => folder.tree.getFile(taken)) ??
    joinPath(folder.path, "kustomization.yaml");
  const writeFiles = (kustomization: JsonObject, others: FileSet): Folder => {
    const origin = { label: `Kustomization/${declaration.name}`, fetch: [] };
    const copy = createYamlFile(path, kustomization, origin);
    return { ...folder, tree: overlayFiles(folder.tree, new Map([...others, [path, copy]])) };
  };
  const edited = editKustomization(document, spec, folder);
  const prepared = writeFiles(edited, new Map());
  const { files } = await context.reader.readClosure(prepared);
  if (!(await hasCustomSchema(files.values(), context.reader))) return prepared;
  const merging = keepBuiltInSchema(edited, folder);
  return writeFiles(merging.kustomization, merging.files);
}
