import { createYamlFile } from "../../../git/snapshot.ts";
import { ignoreProblem } from "../../../lib/errors.ts";
import { getList } from "../../../lib/json.ts";
import { basename } from "../../../lib/paths.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { SourceReader } from "../source-reader.ts";
import { KUSTOMIZATION_FILES } from "./closure.ts";

/** The `images` of a build's kustomizations, as values. They show a bump that goes into a remote part which was not rendered. */
export async function collectImageOverrides(files: readonly TreeFile[], reader: SourceReader): Promise<TreeFile[]> {
  const images = [];
  for (const file of files.filter(({ path }) => KUSTOMIZATION_FILES.includes(basename(path)))) {
    const [kustomization] = (await reader.readDocuments(file).catch(ignoreProblem)) ?? [];
    images.push(...getList(kustomization, "images"));
  }
  return images.length > 0 ? [createYamlFile("images", { images }, { label: "images", fetch: [] })] : [];
}
