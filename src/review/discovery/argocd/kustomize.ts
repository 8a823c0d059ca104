import { overlayFiles } from "../../../git/overlay.ts";
import { createYamlFile } from "../../../git/snapshot.ts";
import { renderError } from "../../../lib/errors.ts";
import { getObject, isSameValue } from "../../../lib/json.ts";
import { joinPath, resolveInTree } from "../../../lib/paths.ts";
import { code } from "../../../lib/text.ts";
import { findLineInFile } from "../../../lib/yaml/file.ts";
import { describeFile, getEditablePath } from "../../../model/files.ts";
import type { Folder, KustomizeSource } from "../../../model/target.ts";
import { KUSTOMIZATION_FILES } from "../../render/kustomize/closure.ts";
import { findKustomizeField } from "../../render/kustomize/references.ts";
import { editKustomization } from "./kustomize-edits.ts";
import type { SourceScope } from "./scope.ts";
import type { BuildOptions } from "./settings/settings.ts";
import { createSubstitute, getKnownRevision } from "./variables.ts";

/** A kustomization, as the Application's options and Argo CD's `kustomize.buildOptions` have it built. */
export async function createKustomizeSource(scope: SourceScope, folder: Folder): Promise<KustomizeSource> {
  const options = scope.application.settings.getBuildOptions(scope.source.kustomize?.version);
  return applyBuildOptions(await createEditedSource(scope, folder), options, scope);
}

/** An option enters the source only where it matters, so that a change to it affects no other Application. */
export async function applyBuildOptions(
  source: KustomizeSource,
  { liftsLoadRestriction, helmDisabledIn }: BuildOptions,
  { context }: SourceScope,
): Promise<KustomizeSource> {
  if (!liftsLoadRestriction && !helmDisabledIn) return source;
  const { leavesFolder, importers } = await context.reader.readClosure(source.folder);
  const chartUser = importers.find(({ kustomization }) => findKustomizeField(kustomization, "helmCharts"));
  if (chartUser && helmDisabledIn) {
    throw renderError(
      `${describeFile(chartUser.file)} has \`helmCharts\`, and Argo CD runs Kustomize without \`--enable-helm\`.`,
      {
        file: getEditablePath(chartUser.file),
        line: await findLineInFile(chartUser.file, ["helmCharts"]),
        fix: `Add \`--enable-helm\` to \`kustomize.buildOptions\`, or to the plugin's command, in ${code(helmDisabledIn)}.`,
      },
    );
  }
  const mayLeaveFolder = leavesFolder || importers.some(({ remotes }) => remotes.length > 0);
  return liftsLoadRestriction && mayLeaveFolder ? { ...source, unrestricted: true } : source;
}

/** Writes the Application's `kustomize` options into a copy of the kustomization's file. */
async function createEditedSource(scope: SourceScope, folder: Folder): Promise<KustomizeSource> {
  const { tree } = folder;
  const { reader } = scope.context;
  const options = scope.source.kustomize;
  const path = KUSTOMIZATION_FILES.map((name) => joinPath(folder.path, name)).find((name) => tree.getFile(name));
  const file = path && tree.getFile(path);
  const unedited: KustomizeSource = { type: "kustomize", folder };
  if (!options || !file) return unedited;
  // A broken kustomization fails with or without the edits. Unedited, the error's line numbers match the author's file.
  if ((await reader.readClosure(folder)).problems.some(({ kind }) => kind === "broken")) return unedited;
  if (options.version) {
    scope.caveats.add({
      kind: "unknown",
      scope: { unseen: "detail" },
      message: `The Application asks for the Kustomize that its server calls ${code(options.version)}, and was built with leadline's.`,
    });
  }
  const original = getObject(await reader.readDocuments(file), 0);
  const edited = editKustomization(
    original,
    { ...options, components: listUsableComponents(scope, folder) },
    createSubstitute(scope, getKnownRevision(tree)),
    [...scope.at, "kustomize"],
  );
  if (isSameValue(original, edited)) return unedited;
  scope.alsoRead.push(file);
  const copy = { ...createYamlFile(file.path, edited, { label: path, fetch: [] }), origin: file.origin };
  return { ...unedited, folder: { ...folder, tree: overlayFiles(tree, new Map([[path, copy]])) } };
}

function listUsableComponents({ source, at }: SourceScope, { tree, path }: Folder): string[] {
  const { components = [], ignoreMissingComponents } = source.kustomize ?? {};
  return components.filter((component, index) => {
    const isRemote = /:|^(github|gitlab)\.com\//.test(component);
    if (!isRemote && tree.isFolder(resolveInTree(path, component))) return true;
    if (ignoreMissingComponents) return false;
    if (isRemote) return true;
    throw renderError(`The component ${code(component)} does not exist.`, {
      declaredAt: [...at, "kustomize", "components", index],
      fix: "Correct the path, which starts at the source's `path`, or set `ignoreMissingComponents: true`.",
    });
  });
}
