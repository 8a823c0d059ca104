import type { GitSources } from "../../../git/repositories.ts";
import { ignoreProblem } from "../../../lib/errors.ts";
import { formatJson, getList, getObject, isObject, type Json } from "../../../lib/json.ts";
import { basename } from "../../../lib/paths.ts";
import type { TreeFile } from "../../../model/files.ts";
import { CRD_KIND } from "../../../model/resource.ts";
import { CHART_FILES } from "../../render/helm/chart.ts";
import { readDeclaredKinds } from "../../render/helm/declared-kinds.ts";
import { KUSTOMIZATION_FILES, REMOTE } from "../../render/kustomize/closure.ts";
import type { Reference } from "../../render/kustomize/references.ts";
import { parseRemoteBase } from "../../render/kustomize/remote.ts";
import type { DeployerServices } from "../deployer.ts";
import { readPathsAbove } from "../helmfile/possible-inputs.ts";
import { readManifestForm } from "../standalone/non-manifests.ts";

/** All that discovery learns of a file through `ParseCache.getTrait`. Undefined where more than that may matter. */
export async function describeTraits(
  file: TreeFile,
  { scanner, reader, parseCache, git }: DeployerServices,
): Promise<string | undefined> {
  const describe = async (): Promise<string | undefined> => {
    const hints = await scanner.getHints(file);
    // A CRD can switch on a template of any target.
    if (hints.unreadable || hints.kinds.includes(CRD_KIND)) return undefined;
    const name = basename(file.path);
    const isKustomization = KUSTOMIZATION_FILES.includes(name);
    const traits = [
      hints,
      await scanner.combineHints([file]),
      await readDeclaredKinds(file, parseCache),
      await readPathsAbove(file, parseCache),
      (hints.manifest || isKustomization) && (await readManifestForm(file, parseCache)),
    ];
    if (CHART_FILES.includes(name)) return formatJson([traits, outlineChartFile(await reader.readChartFile(file))]);
    if (!isKustomization) return formatJson(traits);
    const { fields: _, references, ...outline } = await reader.readKustomization(file);
    // Its `helmCharts` are planned from its fields.
    if (outline.hasCharts) return undefined;
    return formatJson([traits, outline, references.map((reference) => outlineReference(reference, git))]);
  };
  return describe().catch(ignoreProblem);
}

/** Which charts a chart is made of, whatever their versions. */
function outlineChartFile(document: Json): unknown {
  const { name, type } = getObject(document);
  const dependencies = getList(document, "dependencies");
  return [name, type, dependencies.map((entry) => (isObject(entry) ? { ...entry, version: undefined } : entry))];
}

/** A remote resource of another repository is downloaded only to be built, and until then one is like any other. */
function outlineReference(reference: Reference, git: GitSources): Reference {
  if (reference.role !== "resource" || !REMOTE.test(reference.path)) return reference;
  const base = parseRemoteBase(reference.path);
  return base && git.isOwn(base.url) ? reference : { ...reference, path: "https://" };
}
