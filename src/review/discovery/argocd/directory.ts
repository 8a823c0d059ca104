import { createGlobMatcher } from "../../../kubernetes/argo-glob.ts";
import { joinPath } from "../../../lib/paths.ts";
import type { DirectorySource, Folder } from "../../../model/target.ts";
import { resolveJsonnet } from "./jsonnet.ts";
import type { SourceScope } from "./scope.ts";

/** The plain manifests that Argo CD takes from a folder, given the `directory` options. */
export async function createDirectorySource(scope: SourceScope, { tree, path }: Folder): Promise<DirectorySource> {
  const { recurse = false, include, exclude, disableExtensionFilter } = scope.source.directory ?? {};
  const isIncluded = include ? createGlobMatcher(include, "text") : () => true;
  const isExcluded = createGlobMatcher(exclude ?? "", "text");
  const wanted = [...tree.listFolder(path, { recurse })].filter(
    ([name]) =>
      (disableExtensionFilter || /\.(ya?ml|json|jsonnet)$/.test(name)) && isIncluded(name) && !isExcluded(name),
  );
  // A file that cannot be read stays in the source, so that the render reports it.
  const skipped = await scope.context.scanner.filter(
    wanted.map(([, file]) => file),
    ({ hasSkipMarker }) => hasSkipMarker === true,
  );
  const kept = wanted.filter(([, file]) => !skipped.includes(file));
  const programs = kept.flatMap(([name, file]) =>
    name.endsWith(".jsonnet") ? [[joinPath(path, name), file] as const] : [],
  );
  scope.alsoRead.push(...skipped);
  const jsonnet = programs.length > 0 ? await resolveJsonnet(scope, { tree, path }, new Map(programs)) : undefined;
  return { type: "directory", files: new Map(kept), strictJson: true, jsonnet };
}
