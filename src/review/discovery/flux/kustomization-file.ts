import { unique } from "../../../lib/collections.ts";
import { renderError } from "../../../lib/errors.ts";
import { getList, getString, isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { basename, dirname, listParentFolders, resolveInTree } from "../../../lib/paths.ts";
import { code } from "../../../lib/text.ts";
import { formatYaml } from "../../../lib/yaml/print.ts";
import type { Folder } from "../../../model/target.ts";
import { KUSTOMIZATION_FILES } from "../../render/kustomize/closure.ts";
import { findKustomizeField, listFieldNames } from "../../render/kustomize/references.ts";
import type { KustomizationSpec, KustomizeEdits } from "./schema.ts";

/** Flux drops any other field of the top kustomization, where Kustomize itself would refuse the file. */
const FIELDS = `apiVersion kind metadata openapi namePrefix nameSuffix namespace commonLabels labels commonAnnotations
  patchesStrategicMerge patchesJson6902 patches images imageTags replacements replicas vars sortOptions resources
  components crds bases configMapGenerator secretGenerator helmGlobals helmCharts helmChartInflationGenerator
  generatorOptions configurations generators transformers validators buildMetadata`.split(/\s+/);

/**
 * Generates what Flux does for a folder with no kustomization: a list of every YAML file below the folder, in which a
 * subfolder with its own kustomization is one entry.
 */
export function generateKustomization({ tree, path }: Folder): JsonObject {
  const names = [...tree.listFolder(path, { recurse: true }).keys()];
  const builds = new Set(names.filter((name) => KUSTOMIZATION_FILES.includes(basename(name))).map(dirname));
  const resources = names.map(
    (name) =>
      listParentFolders(name).findLast((folder) => builds.has(folder)) ?? (/\.ya?ml$/.test(name) ? name : undefined),
  );
  return { resources: unique(resources).map((name) => `./${name}`) };
}

/** Applies a Kustomization's `spec` to the kustomization file `written`, as Flux does. Throws a `ProblemError`. */
export function editKustomization(written: Json | undefined, spec: KustomizationSpec, folder: Folder): JsonObject {
  const kustomization: JsonObject = { resources: [] };
  const present = listFieldNames(written);
  for (const name of FIELDS.filter((field) => present.has(field.toLowerCase()))) {
    const field = findKustomizeField(written, name);
    if (field) kustomization[name] = field.value;
  }
  const { targetNamespace: namespace, namePrefix, nameSuffix, buildMetadata } = spec;
  for (const [name, value] of Object.entries({ namespace, namePrefix, nameSuffix })) {
    if (value) kustomization[name] = value;
  }
  if (buildMetadata.length > 0) kustomization.buildMetadata = buildMetadata;
  return applyKustomizeEdits(appendToLists(kustomization, { components: listComponents(spec, folder) }), spec);
}

/** Adds the images and patches of a Kustomization or post-renderer to a kustomization file. */
export function applyKustomizeEdits(kustomization: JsonObject, edits: KustomizeEdits): JsonObject {
  const images = [...getList(kustomization, "images")];
  for (const { name, newName, newTag = "", digest = "" } of edits.images) {
    const index = images.findIndex((image) => getString(image, "name") === name);
    const old = images[index];
    images[index < 0 ? images.length : index] = {
      ...(isObject(old) ? old : { name }),
      ...(newName && { newName }),
      ...((newTag || digest) && { newTag, digest }),
    };
  }
  return appendToLists(edits.images.length > 0 ? { ...kustomization, images } : kustomization, {
    patches: edits.patches.map(({ patch, target }) => ({ patch, ...(target && { target }) })),
    patchesStrategicMerge: edits.patchesStrategicMerge.map(formatYaml),
    patchesJson6902: edits.patchesJson6902.map(({ patch, target }) => ({ patch: formatYaml(patch), target })),
  });
}

function appendToLists(kustomization: JsonObject, lists: Readonly<Record<string, Json[]>>): JsonObject {
  const longer = Object.entries(lists)
    .filter(([, items]) => items.length > 0)
    .map(([name, items]) => [name, [kustomization[name] ?? [], items].flat()]);
  return { ...kustomization, ...Object.fromEntries(longer) };
}

function listComponents(spec: KustomizationSpec, { tree, path }: Folder): string[] {
  return spec.components.filter((component, index) => {
    if (/^(\/|[\w+.-]+:|git@|github\.com\/)/.test(component)) {
      throw renderError(`The component ${code(component)} is not a relative path, which Flux demands.`, {
        declaredAt: ["spec", "components", index],
        fix: "Give its path as seen from `spec.path`.",
      });
    }
    return !spec.ignoreMissingComponents || tree.isFolder(resolveInTree(path, component));
  });
}
