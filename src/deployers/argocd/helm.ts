import { unique } from "../../model/collections.ts";
import { broken, unknowable } from "../../model/errors.ts";
import { describeFile, type TreeFile } from "../../model/files.ts";
import type { Step } from "../../model/json.ts";
import type { CrdHandling, Folder, HelmSource } from "../../model/target.ts";
import { code } from "../../model/words.ts";
import { memoryFile } from "../../sources/snapshot.ts";
import { confinedPath } from "../../system/paths.ts";
import { yamlText } from "../../yaml/print.ts";
import { USUAL_CRD_HANDLING } from "../crd-handling.ts";
import type { SourceScope } from "./sources.ts";

const SKIP_CRDS: CrdHandling = {
  installs: false,
  createsAdded: false,
  appliesEdited: false,
  skippedBy: "Argo CD with `skipCrds`",
  remedy: "remove `skipCrds` from the Application",
};

export async function helmSource(scope: SourceScope, chart: Folder): Promise<HelmSource> {
  const { application, source } = scope;
  const { helm } = source;
  const inline = helm?.valuesObject === undefined ? helm?.values : yamlText(helm.valuesObject);
  const origin = { label: `Application/${application.name}`, fetch: [] };
  return {
    type: "helm",
    chart,
    release: helm?.releaseName || application.name,
    namespace: helm?.namespace || application.spec.destination?.namespace || "default",
    values: [
      ...unique(await Promise.all(valueFilesOf(scope, chart))),
      ...(inline ? [memoryFile("helm.values", inline, origin)] : []),
    ],
    crds: helm?.skipCrds ? SKIP_CRDS : USUAL_CRD_HANDLING.argocd,
  };
}

/** One promise an entry; undefined for a file that is missing and may be, or that is inside a chart out of reach. */
export function valueFilesOf(scope: SourceScope, chart: Folder | undefined): Promise<TreeFile | undefined>[] {
  const { helm } = scope.source;
  return (helm?.valueFiles ?? []).map(async (entry, index) => {
    const declaredAt = [...scope.at, "helm", "valueFiles", index];
    if (/^[a-z][a-z0-9+.-]*:\/\/|[*?[]|.\$/i.test(entry)) {
      throw unknowable(`The values file ${code(entry)} is a URL, a pattern or a variable, and is not read.`, {
        declaredAt,
      });
    }
    const place = await placeOf(entry, scope, chart, declaredAt);
    const file = place?.tree.file(place.path);
    if (file || !place || helm?.ignoreMissingValueFiles) return file;
    throw broken(`The values file ${describeFile({ path: place.path, origin: place.tree.origin })} does not exist.`, {
      declaredAt,
      fix: "Add the file, correct its path, or set `ignoreMissingValueFiles: true`.",
    });
  });
}

async function placeOf(
  entry: string,
  { application, open }: SourceScope,
  chart: Folder | undefined,
  declaredAt: Step[],
): Promise<Folder | undefined> {
  const [, ref, rest = ""] = /^\$([^/]*)\/(.*)$/.exec(entry) ?? [];
  const { sources } = application.spec;
  if (ref !== undefined && sources?.length) {
    const named = sources.find((source) => source.ref === ref);
    if (!named) {
      throw broken(`No source has ${code(`ref: ${ref}`)}, which ${code(entry)} needs.`, {
        declaredAt,
        fix: "Add the `ref` to the source that holds the values, or correct the name.",
      });
    }
    return { tree: await open(named), path: confinedPath("", rest.replace(/^\/+/, "")) };
  }
  // With a single source, `$name` is an unknown variable and becomes empty.
  const path = ref === undefined ? entry : `/${rest}`;
  return (
    chart && { tree: chart.tree, path: confinedPath(path.startsWith("/") ? "" : chart.path, path.replace(/^\/+/, "")) }
  );
}
