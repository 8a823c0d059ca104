import type { Config, ReleaseConfig } from "../../../config/schema.ts";
import { groupBy } from "../../../lib/collections.ts";
import { basename, dirname, joinPath } from "../../../lib/paths.ts";
import { code } from "../../../lib/text.ts";
import type { FileSet, TreeFile } from "../../../model/files.ts";
import type { DeployerName, Source, Target } from "../../../model/target.ts";
import { FLUX_RELEASE_POLICY, USUAL_POLICY } from "../apply-policy.ts";
import { createEnvironmentFinder } from "../environment.ts";
import { REMOTE_KINDS } from "../flux/kustomization.ts";
import { buildChartSource, guessVariants, listConfiguredVariants } from "./charts.ts";
import type { Inventory } from "./inventory.ts";
import { matchesReleaseFolder } from "./releases.ts";

/** The paths that declared targets deploy. */
export type ClaimedPaths = Pick<ReadonlySet<string>, "has">;

/** A target that no object declares. */
export interface StandaloneTarget {
  target: Target;
  /** The target's `Chart.yaml` or kustomization file, then its values files. Loose manifests have none. */
  anchors: string[];
}

type Draft = Pick<Target, "id" | "name" | "sources" | "guess" | "isOverlay" | "isSynced"> & {
  environment?: string | undefined;
};

/**
 * Makes targets of the charts, kustomizations and loose manifests of one revision. `other` is the other revision: a
 * file that a kustomization includes there is not a target here either. The function that it returns takes the
 * manifests that declared targets deploy, and gives the same chart and kustomization targets at each call.
 */
export function createStandaloneFinder(
  own: Inventory,
  other: Inventory,
  config: Config,
): (taken: ClaimedPaths) => StandaloneTarget[] {
  const { tree } = own;
  const findEnvironment = createEnvironmentFinder(config);
  const isIncluded = ({ path }: TreeFile): boolean => own.included.has(path) || other.included.has(path);
  const findReleases = (folder: string): (ReleaseConfig | undefined)[] => {
    const releases = config.releases.filter((release) => matchesReleaseFolder(release, folder));
    return releases.length > 0 ? releases : [undefined];
  };
  const found: StandaloneTarget[] = [];
  const ids = new Set<string>();

  function add(
    draft: Draft,
    defaultDeployer: DeployerName,
    release: ReleaseConfig | undefined,
    anchors: string[],
  ): void {
    let id = draft.id;
    for (let copyNumber = 2; ids.has(id); copyNumber += 1) id = `${draft.id}#${copyNumber}`;
    ids.add(id);
    const deployer = release?.deployer ?? defaultDeployer;
    const target: Target = {
      id,
      name: draft.name,
      sources: draft.sources,
      guess: draft.guess,
      isOverlay: draft.isOverlay,
      isSynced: draft.isSynced,
      environment: undefined,
      deployer,
      cluster: { kind: "root", targetId: id },
      namespace: release?.namespace ?? (defaultDeployer === "helm" ? "default" : undefined),
      policy: {
        ...(defaultDeployer === "helm" && deployer === "flux" ? FLUX_RELEASE_POLICY : USUAL_POLICY[deployer]),
        prunes: release?.prune ?? (defaultDeployer === "helm" && ["helm", "helmfile", "flux"].includes(deployer)),
      },
    };
    const matched = findEnvironment(target);
    const isConfigured = config.environments.some(({ name }) => name === matched);
    target.environment = isConfigured ? matched : (draft.environment ?? matched);
    found.push({ target, anchors });
  }

  for (const { folder, name: ownName } of own.charts) {
    // One name for both sides, so that a broken or edited `Chart.yaml` does not rename the release.
    const names = [ownName, other.charts.find((chart) => chart.folder === folder)?.name].filter(Boolean).sort();
    const chartName = names[0] ?? (basename(folder) || "chart");
    for (const release of findReleases(folder)) {
      for (const variant of release ? listConfiguredVariants(tree, folder, release) : guessVariants(tree, folder)) {
        const draft = {
          id: `${folder || "."}${release?.name ? `/${release.name}` : ""}${variant.suffix}`,
          name: `${release?.name ?? chartName}${variant.suffix}`,
          sources: [buildChartSource(tree, folder, chartName, variant, release)],
          guess: variant.guess,
          environment: variant.environment,
        };
        add(draft, "helm", release, [joinPath(folder, "Chart.yaml"), ...variant.values.map(({ path }) => path)]);
      }
    }
  }

  const addFolder = (folder: string, id: string, source: Source, anchors: string[]): void => {
    const [release] = findReleases(folder);
    const flux = own.fluxFolders.get(folder) ?? other.fluxFolders.get(folder);
    const deployer = flux ? "flux" : "kubectl";
    const isFluxBuild = source.type === "kustomize" && (release?.deployer ?? deployer) === "flux";
    const unlistedKinds = flux?.hasRemoteBases ? REMOTE_KINDS : [];
    const draft: Draft = {
      id,
      name: release?.name ?? (folder || "."),
      sources: [isFluxBuild ? { ...source, unrestricted: true, unlistedKinds } : source],
      isOverlay: isFluxBuild && flux?.isOverlay,
      isSynced: isFluxBuild && flux?.isSynced,
      guess: release ? undefined : "files",
    };
    add(draft, deployer, release, anchors);
  };
  for (const { path } of own.kustomizations.filter((file) => !isIncluded(file))) {
    addFolder(dirname(path), dirname(path) || ".", { type: "kustomize", folder: { tree, path: dirname(path) } }, [
      path,
    ]);
  }

  // A file that stops looking like a manifest has been broken or emptied, and must not just drop out.
  const paths = new Set([...own.manifests, ...other.manifests].map(({ path }) => path));
  const manifests = tree.listFiles().filter(({ path }) => paths.has(path));
  const links = [...tree.listLinks()].filter(([path]) => paths.has(path));
  const builds = new Set([...own.kustomizations, ...other.kustomizations].map(({ path }) => dirname(path)));
  const charts = new Set([...own.charts, ...other.charts].map(({ folder }) => folder));
  const builtCount = found.length;

  return (taken) => {
    for (const { target } of found.splice(builtCount)) ids.delete(target.id);
    const isFree = (file: TreeFile): boolean => !isIncluded(file) && !taken.has(file.path);
    const plain = manifests.filter(isFree);
    // A symlink beside loose manifests is a manifest too, even if another target reads the file that it points to.
    const looseFolders = new Set(plain.map(({ path }) => dirname(path)).filter((folder) => !builds.has(folder)));
    const loose = [
      ...plain.map((file) => [file.path, file] as const),
      ...links.filter(([path, file]) => isFree(file) || looseFolders.has(dirname(path))),
    ];
    for (const [folder, entries] of groupBy(loose, ([path]) => dirname(path))) {
      const files = new Map(entries.map(([path, file]) => [basename(path), file]));
      const id = builds.has(folder) || charts.has(folder) ? joinPath(folder, "*") : folder || ".";
      const declares = entries.some(([path]) => own.declaring.has(path) || other.declaring.has(path));
      const source: Source =
        builds.has(folder) && !declares ? createUnlistedSource(folder, files) : { type: "directory", files };
      addFolder(folder, id, source, []);
    }

    // Each unreadable file is its own target, so that the manifests beside a large data file are still reviewed.
    for (const file of own.unreadable.filter((one) => !paths.has(one.path) && isFree(one))) {
      const source: Source = { type: "directory", files: new Map([[basename(file.path), file]]) };
      add({ id: file.path, name: file.path, sources: [source], guess: "files" }, "kubectl", undefined, []);
    }
    return [...found];
  };
}

/** Reports files that the kustomization beside them does not list. Showing them as changes would hide that mistake. */
function createUnlistedSource(folder: string, byName: FileSet): Source {
  const files = [...byName.values()];
  const names = [...byName.keys()].map(code).join(", ");
  return {
    type: "unrenderable",
    settings: "",
    files,
    problem: {
      kind: "unknown",
      scope: { unseen: "detail" },
      message: `The kustomization in ${code(folder || ".")} does not list ${names}, so it does not deploy ${files.length > 1 ? "them" : "it"}.`,
      fix: "List the file under `resources` or `patches` if it should be deployed.",
      file: files[0]?.path,
    },
  };
}
