import { ChartStore } from "../../charts/store.ts";
import type { GitSources } from "../../git/repositories.ts";
import type { ClusterProfile } from "../../kubernetes/profile.ts";
import { digest } from "../../lib/digest.ts";
import { getProblem, ignoreProblem, type Problem, ProblemError } from "../../lib/errors.ts";
import { formatJson } from "../../lib/json.ts";
import type { TreeFile } from "../../model/files.ts";
import type {
  ComputedSource,
  GuessedChart,
  HelmSource,
  PostRenderer,
  Source,
  UnrenderableSource,
} from "../../model/target.ts";
import { planDirectory } from "./directory.ts";
import { addGuessedChart } from "./guessed-chart.ts";
import { type Chart, listPlaceholderProblems } from "./helm/chart.ts";
import { ChartLoader } from "./helm/chart-loader.ts";
import { planHelm } from "./helm/plan.ts";
import { planKustomize } from "./kustomize/plan.ts";
import { addMissingInputs } from "./missing-inputs.ts";
import type { Plan } from "./plan.ts";
import type { RenderServices } from "./services.ts";

/** Turns a source of any type into the plan of its render. One renderer serves both sides of a review. */
export class Renderer {
  readonly #services: RenderServices;
  readonly #git: GitSources;
  readonly #charts: ChartLoader;

  constructor(services: RenderServices, git: GitSources) {
    this.#services = services;
    this.#git = git;
    this.#charts = new ChartLoader(new ChartStore(git.fetcher), services.reader);
  }

  /** A faulty source still gets a plan, whose `render` throws the problem. */
  async plan(source: Source, cluster: ClusterProfile): Promise<Plan> {
    const own = await this.#planByType(source, cluster);
    const kinds = [...(own.kinds ?? []), ...(source.unlistedKinds ?? [])];
    const plan = addMissingInputs({ ...own, kinds }, source.missingInputs ?? []);
    return source.postRenderer ? addPostRenderer(plan, source.postRenderer) : plan;
  }

  async #planWithGuess(source: HelmSource, guess: GuessedChart, cluster: ClusterProfile): Promise<Plan> {
    const planChart = (chart: HelmSource["chart"]): Promise<Plan> =>
      this.#planByType({ ...source, chart, guessedChart: undefined }, cluster);
    const guessed = await planChart(guess.folder);
    if ("tree" in source.chart) {
      const declared = { ...guessed, key: guess.message, claims: source.values };
      return addGuessedChart(declared, guessed, guess, async () => true);
    }
    const isOutOfReach = (): Promise<boolean> =>
      this.#charts.load(source.chart, []).then(
        () => false,
        (error) => getProblem(error).kind === "unknown",
      );
    return addGuessedChart(await planChart(source.chart), guessed, guess, isOutOfReach);
  }

  /** The chart with its dependencies in place. Undefined if it is faulty, or a part of it is out of reach. */
  async openChart({ chart: reference }: HelmSource): Promise<Chart | undefined> {
    const chart = await this.#charts.load(reference, []).catch(ignoreProblem);
    return chart && listPlaceholderProblems(chart).length === 0 ? chart : undefined;
  }

  async #planByType(source: Source, cluster: ClusterProfile): Promise<Plan> {
    switch (source.type) {
      case "helm":
        if (source.guessedChart) return this.#planWithGuess(source, source.guessedChart, cluster);
        return planHelm(source, cluster, this.#charts, this.#services).catch((error) =>
          planUnrenderable(markUnrenderable(source, getProblem(error))),
        );
      case "kustomize":
        return planKustomize(source, this.#git, (chart) => this.plan(chart, cluster), this.#services);
      case "directory":
        return planDirectory(source, this.#services);
      case "computed":
        return planComputed(source, cluster);
      case "unrenderable":
        return planUnrenderable(source);
    }
  }
}

function addPostRenderer(plan: Plan, postRenderer: PostRenderer): Plan {
  return {
    ...plan,
    key: digest(plan.key, postRenderer.settings, listIds(postRenderer.files)),
    files: [...plan.files, ...postRenderer.files],
    claims: plan.claims.length > 0 ? [...plan.claims, ...postRenderer.files] : [],
    render: async (options) => postRenderer.apply(await plan.render(options)),
  };
}

function planComputed(source: ComputedSource, { kubeVersion }: ClusterProfile): Plan {
  return {
    key: digest("computed", source.settings, listIds(source.files)),
    files: source.files,
    claims: source.files,
    kinds: source.kinds,
    render: (options) => source.render({ ...options, kubeVersion }),
  };
}

/** Keeps all of the chart's files as inputs, so that an edit to any of them still affects the target. */
function markUnrenderable({ chart, release, namespace, values }: HelmSource, problem: Problem): UnrenderableSource {
  const chartFiles = "tree" in chart ? chart.tree.listFolderLeniently(chart.path).values() : [];
  return {
    type: "unrenderable",
    problem,
    settings: formatJson([release, namespace, "tree" in chart ? chart.path : chart]),
    files: [...chartFiles, ...values],
  };
}

function planUnrenderable({ problem, settings, files, address }: UnrenderableSource): Plan {
  return {
    key: digest("unrenderable", problem.message, settings, listIds(files)),
    files,
    claims: [],
    listInputs: async () => [
      { kind: "source", name: "files", version: undefined, ...address, values: files.filter(isValuesFile) },
    ],
    render: () => Promise.reject(new ProblemError(problem)),
  };
}

function isValuesFile({ path }: TreeFile): boolean {
  return /values[^/]*\.ya?ml$/i.test(path) && !path.includes("templates/");
}

function listIds(files: readonly TreeFile[]): string[] {
  return files.map(({ id }) => id);
}
