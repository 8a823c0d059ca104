import { dirname, joinPath, listParentFolders } from "../../../lib/paths.ts";
import type { TreeFile } from "../../../model/files.ts";
import { describeNotDeployed } from "../../../model/not-deployed.ts";
import type { FileContext } from "../deployer.ts";
import { createEntryPointMatcher } from "../named-roots.ts";

const USUAL_NAME = /(^|\/)(helmfile|helmfile\.d\/[^/]+)\.ya?ml(\.gotmpl)?$/;

/** A state file that helmfile may be started on. */
export interface StateFile {
  file: TreeFile;
  /** The folder that holds the file or its `helmfile.d`. */
  root: string;
  /** The start of the id of each of its targets. */
  id: string;
}

/** The files that helmfile finds by itself. */
export function listUsualStateFiles({ tree, config }: FileContext): StateFile[] {
  const mayStartFrom = createEntryPointMatcher(config);
  return tree
    .listFiles()
    .filter(({ path }) => USUAL_NAME.test(path) && mayStartFrom(path))
    .map((file) => {
      const root = file.path.replace(USUAL_NAME, "");
      return { file, root, id: `helmfile:${root || "."}` };
    });
}

/** The files whose content shows that they are run with `--file`. */
export async function findOtherStateFiles({ tree, config, scanner }: FileContext): Promise<StateFile[]> {
  const mayStartFrom = createEntryPointMatcher(config);
  const candidates = tree
    .listFiles()
    .filter(({ path }) => /\.ya?ml(\.gotmpl)?$/.test(path) && !USUAL_NAME.test(path) && mayStartFrom(path));
  const isInChart = (path: string): boolean =>
    listParentFolders(path).some((folder) => tree.getFile(joinPath(folder, "Chart.yaml")));
  const found = await scanner.filter(
    candidates,
    ({ helmfileState }, { path }) =>
      helmfileState === true && !/helmwave/.test(path) && !describeNotDeployed(path) && !isInChart(path),
  );
  return found.map((file) => ({ file, root: dirname(file.path), id: `helmfile:${file.path}` }));
}
