import { type ChangedFile, isCosmeticEdit, listChangedFiles } from "../../git/changed-files.ts";
import { getOrCreate, mapAsync, once, unique } from "../../lib/collections.ts";
import { createPathMatcher } from "../../lib/glob.ts";
import { basename, dirname, joinPath } from "../../lib/paths.ts";
import { code } from "../../lib/text.ts";
import { hasNewKubeContext } from "../../model/cluster.ts";
import { type FileTree, getEditablePath } from "../../model/files.ts";
import { describeNotDeployed } from "../../model/not-deployed.ts";
import { isInPolicyFolder } from "../../model/policy-folder.ts";
import type { AccountedFile } from "../../model/review.ts";
import type { Source, Target } from "../../model/target.ts";
import { findDisablingKustomization } from "../discovery/commented-out.ts";
import { createRootFinder } from "../discovery/named-roots.ts";
import { isHypothetical } from "../rules/applications/hypothetical.ts";
import type { Comparison, RevisionView, RuleContext } from "../rules/rule.ts";
import { findCoverageGap } from "./coverage.ts";
import { judgeDeclaringFile } from "./declaring-files.ts";
import { type DeployableKind, isNamedLikeValues, UnclaimedFileClassifier } from "./unclaimed.ts";

type Outcome = Pick<AccountedFile, "status" | "reason" | "isUnclaimed">;

const UNCLAIMED_REASONS: Readonly<Record<DeployableKind, string>> = {
  manifest: "It looks like a manifest, and no target includes it.",
  "release list": "It looks like a list of releases, and the edit reaches no release that leadline renders.",
  values: "It looks like Helm values, and no target reads it.",
  "part of a chart": "It is part of a chart that no target renders.",
  "Jsonnet or CUE": "It is Jsonnet or CUE beside a deployment, and no target reads it.",
  submodule: "It is a submodule, and leadline does not look inside one.",
};

const CHART_FILES: readonly string[] = ["Chart.yaml", "values.yaml", "values.schema.json", "requirements.yaml"];

/** Says for every changed file whether it was rendered, has no effect, is not deployed, or was not checked. */
export function accountForFiles(
  context: RuleContext,
  switchedOffTemplates: readonly string[],
): Promise<AccountedFile[]> {
  const { base, head, config } = context;
  const readersByPath = indexReaders(context.affected);
  // The releases that the change cannot reach have no folders of their own.
  const listTargets = (view: RevisionView): Promise<readonly Target[]> =>
    view.listTargets({ isNear: ({ deployer }) => deployer !== "flux" });
  const createClassifier = once(
    async () =>
      new UnclaimedFileClassifier([head.tree, base.tree], (await Promise.all([head, base].map(listTargets))).flat()),
  );
  const isIgnored = createPathMatcher(config.ignore);
  const switchedOff = new Set(switchedOffTemplates);

  const rootFinders = [head, base].map(({ tree }) => createRootFinder(config, tree));
  const isOutsideRoots = (path: string, kind: DeployableKind, classifier: UnclaimedFileClassifier): boolean => {
    if (config.roots.length === 0 || rootFinders.some((findRoot) => findRoot(path) !== undefined)) return false;
    // A deploy script may pass a values file that no declaration names, and a target may read from a submodule.
    return kind !== "submodule" && !(kind === "values" && classifier.isBesideTarget(path));
  };

  const judgeUnread = async (file: ChangedFile): Promise<Outcome> => {
    if (isIgnored(file.path)) return { status: "not-deployed", reason: "It is listed under `ignore`." };
    if (isInPolicyFolder(file.path, config.policies)) {
      return { status: "not-deployed", reason: "It is under `policies`, and applies to reviews once it is merged." };
    }
    const declaring = judgeDeclaringFile(file.path, base.listedTargets, head.listedTargets);
    if (declaring) return declaring;
    const notDeployed = describeNotDeployed(file.path);
    if (notDeployed) return { status: "not-deployed", reason: `It is ${notDeployed}.` };
    const classifier = await createClassifier();
    const kind = await classifier.classify(file);
    if (!kind) return { status: "not-deployed", reason: "No target reads it, and it is no manifest or values file." };
    if (isOutsideRoots(file.path, kind, classifier)) return { status: "not-deployed", reason: "No root reaches it." };
    const disabledBy = await findDisablingKustomization((file.after ? head : base).tree, file.path);
    if (disabledBy) return { status: "not-deployed", reason: `It is commented out of ${code(disabledBy)}.` };
    if (await isCosmeticEdit(file)) return { status: "no-effect", reason: "Only comments or layout change." };
    return { status: "not-checked", reason: UNCLAIMED_REASONS[kind], isUnclaimed: true };
  };

  const judge = async (file: ChangedFile, readers: readonly Comparison[]): Promise<Outcome> => {
    if (readers.length === 0) return judgeUnread(file);
    const deployed = readers.filter((reader) => !isHypothetical(reader, context));
    for (const reader of deployed.length > 0 ? deployed : readers) {
      const gap = findCoverageGap(reader, context);
      if (gap) return { status: "not-checked", reason: `${code(reader.target.name)}: ${gap.message}` };
    }
    // Helm loads every file of a chart, so being read does not show that a values file is used.
    if (isUnusedChartFile(file.path, readers, (file.after ? head : base).tree)) return judgeUnread(file);
    const hasEffect = readers.some(({ status, capabilities }) => status !== "unchanged" || capabilities.length > 0);
    const mayNeedOtherValues =
      switchedOff.has(file.path) ||
      (!hasEffect && /(^|\/)values\.yaml$|\.tpl$/.test(file.path) && !(await isCosmeticEdit(file)));
    if (mayNeedOtherValues && readers.every(({ target }) => target.guess === "defaults")) {
      const reason =
        "It has no effect with the chart's default values, and nothing in git says which values are deployed.";
      return { status: "not-checked", reason };
    }
    if (readers.some((reader) => hasNewKubeContext(reader.base?.target.cluster, reader.head?.target.cluster))) {
      return { status: "rendered" };
    }
    if (hasEffect && !switchedOff.has(file.path)) return { status: "rendered" };
    return { status: "no-effect", reason: "No rendered object differs." };
  };

  return mapAsync(listChangedFiles(base.tree, head.tree), async (file) => {
    const paths = unique([file.path, file.after?.path, file.before?.path]);
    const readers = unique([
      ...paths.flatMap((path) => readersByPath.get(path) ?? []),
      ...findArchiveReaders(file.path, context.affected),
    ]);
    const isDeleted = !file.after && !file.isSubmodule;
    return {
      path: file.path,
      isDeleted,
      targetIds: readers.map(({ target }) => target.id),
      ...(await judge(file, readers)),
    };
  });
}

/**
 * The affected targets, by each changed path that bears on them. A target whose own files are unchanged was affected
 * through its declaration, so the files of its nearest changed ancestor count.
 */
function indexReaders(affected: readonly Comparison[]): Map<string, Comparison[]> {
  const byId = new Map(affected.map((comparison) => [comparison.target.id, comparison]));
  const listInherited = (target: Target): string[] => {
    const parentFiles = byId.get(target.parent?.id ?? "")?.changedFiles ?? [];
    const declaringFile = getEditablePath(target.declaration?.file);
    if (declaringFile && parentFiles.includes(declaringFile)) return [declaringFile];
    return parentFiles.length > 0 || !target.parent ? parentFiles : listInherited(target.parent);
  };
  const readers = new Map<string, Comparison[]>();
  for (const comparison of affected) {
    const { target, base, changedFiles } = comparison;
    const declaring = [target, base?.target].flatMap((side) => side?.declaredBy ?? []).map(getEditablePath);
    const paths = unique([...(changedFiles.length > 0 ? changedFiles : listInherited(target)), ...declaring]);
    for (const path of paths) getOrCreate(readers, path, () => []).push(comparison);
  }
  return readers;
}

/** A render lists the files inside a packed subchart, and not the archive that git holds. */
function findArchiveReaders(path: string, affected: readonly Comparison[]): Comparison[] {
  if (!path.endsWith(".tgz")) return [];
  const holdsArchive = (source: Source): boolean =>
    source.type === "helm" && "tree" in source.chart && path.startsWith(joinPath(source.chart.path, "charts/"));
  return affected.filter(({ target }) => target.sources.some(holdsArchive));
}

/** Whether a YAML or JSON file lies in a chart, and is neither a template, the chart's own values, nor used as any target's values. */
function isUnusedChartFile(path: string, readers: readonly Comparison[], tree: FileTree): boolean {
  if (!/\.(ya?ml|json)$/i.test(path) || /(^|\/)(templates|crds)\//.test(path)) return false;
  const isBesideChartFile = tree.getFile(joinPath(dirname(path), "Chart.yaml")) !== undefined;
  if (isBesideChartFile && CHART_FILES.includes(basename(path))) return false;
  // Templates read the files in such folders, though perhaps not with today's values.
  if (/(^|\/)(files|dashboards|config)\//.test(path) && !isNamedLikeValues(path)) return false;
  const targets = readers.flatMap(({ base, head }) => unique([base?.target, head?.target]));
  const isOnlyLoaded = targets.every(
    ({ sources, declaredBy = [] }) =>
      !declaredBy.some((file) => file.path === path) &&
      sources.every(
        (source) =>
          source.type === "helm" &&
          "tree" in source.chart &&
          path.startsWith(source.chart.path) &&
          !source.values.some((file) => file.path === path),
      ),
  );
  // A template may read the file through `.Files`. That is certain only if nothing else could have changed the render.
  const showsItsEffect = readers.some(({ changedFiles, changes }) => changedFiles.length <= 1 && changes.length > 0);
  return isOnlyLoaded && !showsItsEffect;
}
