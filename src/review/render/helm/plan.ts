import type { ClusterProfile } from "../../../kubernetes/profile.ts";
import { filterAsync, unique } from "../../../lib/collections.ts";
import { digest } from "../../../lib/digest.ts";
import { getMissingSubchart, ignoreProblem, type Problem, ProblemError, renderError } from "../../../lib/errors.ts";
import { code } from "../../../lib/text.ts";
import { getEditablePath, readText, type TreeFile } from "../../../model/files.ts";
import type { Output, RenderOptions } from "../../../model/output.ts";
import type { HelmSource } from "../../../model/target.ts";
import type { Plan } from "../plan.ts";
import type { Outcome } from "../run-renderer.ts";
import type { RenderServices } from "../services.ts";
import { type Chart, listCharts, listPlaceholderProblems } from "./chart.ts";
import type { ChartLoader } from "./chart-loader.ts";
import { listChartInputs } from "./declared-inputs.ts";
import { guessDeclaredKinds } from "./declared-kinds.ts";
import { findDependencyReaders } from "./dependency-readers.ts";
import { injectExactCapabilities } from "./exact-capabilities.ts";
import { excuseMissingDependency, explainHelmFailure } from "./failure.ts";
import { collectHelmInputs } from "./inputs.ts";
import { findLookupProblems } from "./lookups.ts";
import { stripCrdTexts } from "./output.ts";

const RELEASE_NAME = /^(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
/** Well below the limit for one argument. */
const MAX_JOINED_LENGTH = 32_000;

/** Plans `helm template` for one release. Nothing is downloaded until the plan is used. Throws a `ProblemError`. */
export async function planHelm(
  source: HelmSource,
  cluster: ClusterProfile,
  charts: ChartLoader,
  { helm, toolRunner, scanner, parser, parseCache, reader }: RenderServices,
): Promise<Plan> {
  const { chart: reference } = source;
  const inGit = "tree" in reference ? await charts.loadOffline(reference) : undefined;
  const toDownload =
    "tree" in reference
      ? unique((inGit ? listPlaceholderProblems(inGit) : []).map(getMissingSubchart))
      : [reference.name];
  const parameters = source.parameters ?? [];
  const setFiles = parameters.flatMap((parameter) => (parameter.flag === "set-file" ? [parameter] : []));
  const attached = new Map(setFiles.map(({ file }, index) => [String(index), file]));
  const files = [...(inGit?.files.values() ?? []), ...source.values, ...attached.values()];
  const flags = [
    `--namespace=${source.namespace}`,
    `--kube-version=${source.kubeVersion ?? cluster.kubeVersion}`,
    ...parameters.flatMap((parameter) =>
      parameter.flag === "set-file" ? [] : [`--${parameter.flag}=${parameter.text}`],
    ),
    ...(source.skipTests ? ["--skip-tests"] : []),
    ...(source.skipSchemaValidation ? ["--skip-schema-validation"] : []),
  ];

  async function loadWholeChart(without: readonly string[] = []): Promise<Chart> {
    if (inGit && toDownload.length === 0 && without.length === 0) return inGit;
    return charts.load(reference, without);
  }

  async function fetchFiles(): Promise<TreeFile[]> {
    const known = new Set(files.map(({ id }) => id));
    // The render reports what could not be downloaded.
    const chart = await loadWholeChart().catch(ignoreProblem);
    return [...(chart?.files.values() ?? [])].filter(({ id }) => !known.has(id));
  }

  async function render({ apiVersions, exact, repeat, without }: RenderOptions): Promise<Output> {
    assertValidNames(
      source.release,
      setFiles.map(({ name }) => name),
    );
    const chart = await loadWholeChart(without);
    const inputs = collectHelmInputs(source, chart);
    const values = new Map(inputs.values.map((file, index) => [`${index}.yaml`, file]));
    await assertReadableSchema(chart.files.get("values.schema.json"));
    const [outsideSchema] = await findSchemasWithExternalRefs(chart);
    const repeatable = !(await scanner.combineHints([...files, ...chart.files.values()])).varies;
    const run = (skipsSchema: boolean): Promise<Outcome> =>
      toolRunner.run({
        program: helm,
        inputs: {
          chart:
            exact && !source.blindToCluster ? injectExactCapabilities(inputs.files, apiVersions.length) : inputs.files,
          // The sandbox mounts each input, which takes time even for an empty one.
          ...(values.size > 0 && { values }),
          ...(attached.size > 0 && { attached }),
        },
        ownInputs: ["values"],
        args: (folders) => [
          "template",
          "--include-crds",
          ...flags,
          ...formatApiVersionFlags(source.apiVersions ?? apiVersions),
          ...[...values.keys()].map((name) => `--values=${folders.values}/${name}`),
          ...setFiles.map(({ name }, index) => `--set-file=${name}=${folders.attached}/${index}`),
          ...(skipsSchema ? ["--skip-schema-validation"] : []),
          "--",
          source.release,
          `${folders.chart}`,
        ],
        repeatable,
        repeat,
        condense: (printed) => stripCrdTexts(printed, chart, parser),
      });
    const outcome = await run(outsideSchema !== undefined);
    if (!outcome.ok) {
      // Helm checks the values before it parses the templates, so missing values would hide a syntax error.
      const unchecked = outcome.error.includes("specifications of the schema") ? await run(true) : outcome;
      const error = !unchecked.ok && /^Error: parse error/m.test(unchecked.error) ? unchecked.error : outcome.error;
      throw await explainHelmFailure(error, chart, inputs.values, reader);
    }
    const read = await charts.readOutput(chart, outcome, parser).catch(async (error) => {
      throw error instanceof ProblemError ? await excuseMissingDependency(error, chart) : error;
    });
    const mayAlter = (await findDependencyReaders(chart)).map(({ path }) => path);
    const problems = read.problems.map((problem) =>
      getMissingSubchart(problem) && mayAlter.length > 0 ? { ...problem, mayAlter } : problem,
    );
    const output = { objects: read.objects, problems };
    if (outsideSchema) output.problems.push(describeSkippedSchema(outsideSchema));
    output.problems.push(...listCharts(chart).flatMap(({ problems }) => problems));
    if (!source.blindToCluster) output.problems.push(...(await findLookupProblems(chart, output, scanner)));
    return output;
  }

  return {
    key: digest(
      "helm",
      inGit ? toolRunner.getFileSetKey(inGit.files) : reference,
      source.valuesInChart,
      source.replacesDefaults,
      source.values.map((file) => file.id),
      source.release,
      flags,
      source.apiVersions,
      setFiles.map(({ name, file }) => [name, file.id]),
    ),
    files,
    claims: [...listChartManifests(inGit), ...source.values],
    kinds: await guessDeclaredKinds(
      toDownload,
      unique([inGit?.files.get("values.yaml"), ...source.values]),
      parseCache,
    ),
    fetchedFiles: fetchFiles,
    loadChartFiles: async () => collectHelmInputs(source, await loadWholeChart()).files,
    listInputs: () => listChartInputs(source, inGit, reader),
    render,
  };
}

/** A cluster serves over a hundred APIs, and one long flag costs less than many. Helm reads its value as CSV. */
function formatApiVersionFlags(apiVersions: readonly string[]): string[] {
  const list = apiVersions.join();
  const isPlain =
    list.length <= MAX_JOINED_LENGTH && apiVersions.length > 0 && !apiVersions.includes("") && !/[^\w./,-]/.test(list);
  return (isPlain ? [list] : apiVersions).map((apis) => `--api-versions=${apis}`);
}

function assertValidNames(release: string, fileParameters: readonly string[]): void {
  if (!RELEASE_NAME.test(release)) {
    throw renderError(`${code(release)} is not a valid release name.`, {
      fix: "Use at most 53 lower-case letters, digits, dashes and dots.",
    });
  }
  // Helm would take what follows a comma or an equals sign for the path of a file to read.
  const unsafe = fileParameters.find((name) => /[,={]|\\$/.test(name));
  if (unsafe !== undefined) {
    throw renderError(`${code(unsafe)} is not a valid name for a file parameter.`, { fix: "Use a dotted path." });
  }
}

function listChartManifests(chart: Chart | undefined): TreeFile[] {
  return chart ? unique(listCharts(chart).map(({ files }) => files.get("Chart.yaml"))) : [];
}

/** Only the top chart's schema is sure to be read: a subchart may be switched off. */
async function assertReadableSchema(schema: TreeFile | undefined): Promise<void> {
  const text = schema && (await readText(schema));
  try {
    if (text) JSON.parse(text);
  } catch {
    throw renderError("`values.schema.json` is not valid JSON, so Helm refuses the chart.", {
      file: getEditablePath(schema),
      fix: "Look for a trailing comma, a comment or a missing bracket.",
    });
  }
}

/** Helm would follow a schema's reference to any file or URL, so such schemas must not be enforced. */
function findSchemasWithExternalRefs(chart: Chart): Promise<TreeFile[]> {
  const schemas = [...chart.files].filter(([path]) => path.endsWith("values.schema.json")).map(([, file]) => file);
  return filterAsync(schemas, async (file) => {
    let hasExternalRef = false;
    try {
      JSON.parse(await readText(file), (key, value) => {
        if (typeof value !== "string") return value;
        if (/^\$(ref|dynamicRef|recursiveRef)$/.test(key)) hasExternalRef ||= !value.startsWith("#");
        if (key === "$schema") hasExternalRef ||= !STANDARD_SCHEMA.test(value);
        return value;
      });
    } catch (error) {
      // A schema that is too deep to walk may hide a reference.
      if (!(error instanceof SyntaxError || error instanceof RangeError)) throw error;
      return true;
    }
    return hasExternalRef;
  });
}

/** The meta-schemas that Helm has built in, and so never fetches. */
const STANDARD_SCHEMA = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;

function describeSkippedSchema(schema: TreeFile): Problem {
  return {
    kind: "unknown",
    scope: { unseen: "detail" },
    message: `The values were not checked against ${code(schema.path)}: it refers to another file or URL, or is not JSON.`,
    fix: "Copy the referenced definitions into the schema to have it enforced.",
    file: getEditablePath(schema),
  };
}
