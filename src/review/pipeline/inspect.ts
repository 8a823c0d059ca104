import { ChartStore } from "../../charts/store.ts";
import { normalizeGitAddress } from "../../git/address.ts";
import { flatMapAsync, unique } from "../../lib/collections.ts";
import { getProblem, ignoreProblem, type Problem, UserError } from "../../lib/errors.ts";
import type { Json } from "../../lib/json.ts";
import { findNearest, formatList } from "../../lib/text.ts";
import type { TreeFile } from "../../model/files.ts";
import { isSkippedOnInstall } from "../../model/policy.ts";
import type { DeployerName, Source, Target } from "../../model/target.ts";
import { listTargetSecrets, Masker } from "../diff/mask.ts";
import type { Plan } from "../render/plan.ts";
import type { RenderTools } from "../render/tools.ts";
import { withDiscoveredTargets } from "./discovered-targets.ts";
import type { DiscoveryInput } from "./workspace.ts";

/** The input of the commands that look at one revision, and not at a change. */
export type InspectInput = Omit<DiscoveryInput, "base">;

export interface TargetListing {
  id: string;
  name: string;
  deployer: DeployerName;
  guessed: boolean;
  environment: string | null;
  inputs: string[];
  /** The number of objects. Null unless the target was rendered. */
  objects: number | null;
  /** Without a render, only what the declaration shows, and the charts that an offline run lacks. */
  problems: { kind: Problem["kind"]; message: string }[];
}

/** Lists every target of one revision, for `leadline targets`. */
export function listTargets(input: InspectInput, tools: RenderTools, render: boolean): Promise<TargetListing[]> {
  return withDiscoveredTargets(input, tools, async ({ sides, pairs }) => {
    const targets = unique(pairs.map(({ head }) => head)).sort((a, b) => (a.id < b.id ? -1 : 1));
    const cachedCharts = input.git.fetcher.offline ? new ChartStore(input.git.fetcher) : undefined;
    return Promise.all(
      targets.map(async (target) => {
        const rendering = render ? (await sides.head.renderDefault(target)).rendering : undefined;
        const problems = rendering?.problems ?? [
          ...target.sources.flatMap((source) => (source.type === "unrenderable" ? [source.problem] : [])),
          ...(cachedCharts ? await findUncachedCharts(await sides.head.getPlans(target), cachedCharts) : []),
        ];
        return {
          id: target.id,
          name: target.name,
          deployer: target.deployer,
          guessed: target.guess !== undefined,
          environment: target.environment ?? null,
          inputs: unique(target.sources.flatMap(describeInputs)),
          objects: rendering?.resources.length ?? null,
          problems: problems.map(({ kind, message }) => ({ kind, message })),
        };
      }),
    );
  });
}

async function findUncachedCharts(plans: readonly Plan[], store: ChartStore): Promise<Problem[]> {
  const inputs = await flatMapAsync(plans, async (plan) => (await plan.listInputs?.().catch(ignoreProblem)) ?? []);
  return flatMapAsync(inputs, async ({ repository, name, version = "*" }) =>
    repository === undefined
      ? []
      : store.open({ repository, name, version }).then(
          () => [],
          (error) => [getProblem(error)],
        ),
  );
}

function describeInputs(source: Source): string[] {
  const formatPlace = ({ path, origin }: Pick<TreeFile, "path" | "origin">): string =>
    `${origin ? `${origin.label}:` : ""}${path || "."}`;
  switch (source.type) {
    case "helm": {
      const { chart } = source;
      const where =
        "tree" in chart
          ? formatPlace({ path: chart.path, origin: chart.tree.origin })
          : `${normalizeGitAddress(chart.repository)}/${chart.name}@${chart.version}`;
      return [`chart ${where}`, ...source.values.map((file) => `values ${formatPlace(file)}`)];
    }
    case "kustomize":
      return [`kustomization ${formatPlace({ path: source.folder.path, origin: source.folder.tree.origin })}`];
    case "directory":
    case "computed":
    case "unrenderable": {
      const files = [...source.files.values()].map((file) => `file ${formatPlace(file)}`);
      return files.length > 6 ? [...files.slice(0, 5), `${files.length - 5} more files`] : files;
    }
  }
}

/**
 * Renders one target, with credentials masked. Throws a `UserError` unless `wanted` is exactly one target's id or
 * name.
 */
export function renderTarget(
  input: InspectInput,
  tools: RenderTools,
  wanted: string,
): Promise<{ objects: Json[]; problems: Problem[] }> {
  return withDiscoveredTargets(input, tools, async ({ sides, pairs }) => {
    const target = findTarget(unique(pairs.map(({ head }) => head)), wanted);
    const { resources, problems } = (await sides.head.renderDefault(target)).rendering;
    const masker = new Masker(resources, listTargetSecrets(target), [
      target.name,
      ...input.head.listFiles().map(({ path }) => path),
    ]);
    return {
      objects: resources
        .filter((resource) => !isSkippedOnInstall(target, resource))
        .map(({ body }) => masker.maskObject(body)),
      problems: problems.map((problem) => ({ ...problem, message: masker.maskText(problem.message) })),
    };
  });
}

function findTarget(targets: readonly Target[], typed: string): Target {
  const wanted = typed.replace(/^\.\/(?=.)|(?<=.)\/$/g, "");
  const named = targets.filter(({ name }) => name === wanted);
  const target = targets.find(({ id }) => id === wanted) ?? (named.length === 1 ? named[0] : undefined);
  if (target) return target;
  if (named.length > 1) {
    const ids = named.map(({ id }) => id);
    throw new UserError(`${named.length} targets are named ${wanted}. Give an id: ${formatList(ids, 8)}.`);
  }
  const meant = findNearest(
    wanted,
    targets.map(({ name }) => name),
  );
  throw new UserError(
    `There is no target ${wanted}. ${meant ? `Did you mean ${meant}?` : '"leadline targets" lists them.'}`,
  );
}
