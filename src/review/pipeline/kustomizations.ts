import { overlayFiles } from "../../git/overlay.ts";
import { createYamlFile } from "../../git/snapshot.ts";
import { flatMapAsync, getOrCreate } from "../../lib/collections.ts";
import { ignoreProblem } from "../../lib/errors.ts";
import { getList, getObject, type JsonObject } from "../../lib/json.ts";
import { basename, dirname, joinPath } from "../../lib/paths.ts";
import { KUSTOMIZATION_FILES } from "../render/kustomize/closure.ts";
import { createChartSource } from "../render/kustomize/helm-charts.ts";
import type { Renderer } from "../render/renderer.ts";
import type { RenderServices } from "../render/services.ts";
import type { Kustomizations } from "../rules/rule.ts";

/**
 * Answers rules' questions about the bases and overlays of a build. Faulty files are skipped here, since the target's
 * own render reports them.
 */
export function createKustomizationQueries(
  renderer: Renderer,
  { reader, toolRunner }: Pick<RenderServices, "reader" | "toolRunner">,
): Kustomizations {
  const builds = new Map<string, Promise<JsonObject[]>>();
  return {
    getKey: async (folder) => toolRunner.getFileSetKey((await reader.readClosure(folder)).files),
    async listLayers(folder) {
      const { files } = await reader.readClosure(folder);
      return flatMapAsync(
        [...files].filter(([path]) => KUSTOMIZATION_FILES.includes(basename(path))),
        async ([path, file]) => {
          const fields = getObject(await reader.readDocuments(file).catch(ignoreProblem), 0);
          return [{ folder: { ...folder, path: dirname(path) }, file, fields }];
        },
      );
    },
    listReleases: ({ folder, fields }) =>
      getList(fields, "helmCharts").flatMap((entry) => {
        try {
          const source = createChartSource(entry, fields, folder);
          return source.type === "helm" ? [source] : [];
        } catch (error) {
          return ignoreProblem(error) ?? [];
        }
      }),
    async build({ folder, file }, fields, { unrestricted }, cluster) {
      const path = joinPath(folder.path, basename(file.path));
      const copy = createYamlFile(path, fields, { label: "the build", fetch: [] });
      const tree = overlayFiles(folder.tree, new Map([[path, copy]]));
      const plan = await renderer.plan({ type: "kustomize", folder: { ...folder, tree }, unrestricted }, cluster);
      return getOrCreate(builds, plan.key, async () => {
        const output = await plan.render({ apiVersions: [] }).catch(ignoreProblem);
        return output?.objects.map(({ body }) => body) ?? [];
      });
    },
  };
}
