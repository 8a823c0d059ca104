import satisfies from "semver/functions/satisfies.js";
import { createMemoryFile, createYamlFile } from "../../../git/snapshot.ts";
import { flatMapAsync } from "../../../lib/collections.ts";
import { renderError, type UncheckedPart, uncheckableError } from "../../../lib/errors.ts";
import {
  formatJson,
  getList,
  getObject,
  getString,
  getValue,
  isObject,
  type Json,
  type JsonObject,
} from "../../../lib/json.ts";
import { dirname, joinPath, resolveInTree } from "../../../lib/paths.ts";
import { redactUrlPasswords } from "../../../lib/redact.ts";
import { code, formatList } from "../../../lib/text.ts";
import { readText, type TreeFile } from "../../../model/files.ts";
import type { HelmParameter, PackagedChart, Source } from "../../../model/target.ts";
import { SECRET_REF } from "../../render/hints.ts";
import { USUAL_CRD_HANDLING } from "../crd-handling.ts";
import type { FileContext } from "../deployer.ts";
import { type ChartChoice, findConfiguredChart, guessChart } from "../own-charts.ts";
import { findNamedFiles, isHostPath, isInAbsentFolder } from "./paths.ts";
import { buildReleaseData } from "./release-spec.ts";
import type { State } from "./state.ts";
import { evaluateTemplate, type ReadingContext } from "./templates.ts";

/** The helmfile options that leadline does not apply. A render that ignored them would be wrong, and look right. */
const UNSUPPORTED_OPTIONS = [
  ...["jsonPatches", "strategicMergePatches", "transformers", "dependencies", "forceNamespace", "postRenderer"],
  ...["env", "valuesPathPrefix"],
];
/** The keys whose whole effect shows in a release's render, its identity or its cluster. */
const MODELLED_KEYS = [
  ...["name", "namespace", "chart", "version", "values", "set", "setString", "secrets", "hooks", "installed"],
  ...["condition", "kubeContext", "kubeVersion", "apiVersions", "missingFileHandler", "releases", "templates"],
  ...["defaultInherit", "environments", "bases", "helmfiles", "helmDefaults", "repositories", "lockFilePath"],
];

export function getReleaseNamespace(release: JsonObject, { spec }: State): string {
  return getString(spec, "namespace") || getString(release, "namespace") || "default";
}

/** The options that bear on a release's deploy and not on its render, such as `atomic` and `needs`. */
export function collectOtherSettings(release: JsonObject, { spec }: State): JsonObject {
  const all = { ...spec, ...getObject(spec, "helmDefaults"), ...release };
  return Object.fromEntries(Object.entries(all).filter(([key]) => !MODELLED_KEYS.includes(key)));
}

/** Describes the Helm render that helmfile would run for a resolved release. Throws a `ProblemError`. */
export async function buildReleaseSource(release: JsonObject, state: State, context: ReadingContext): Promise<Source> {
  const { file, spec } = state;
  const { tree } = context;
  const getOption = (key: string): Json | undefined => release[key] ?? getValue(spec, "helmDefaults", key) ?? spec[key];
  const used = UNSUPPORTED_OPTIONS.filter((key) => formatJson(getOption(key) ?? "").length > 2);
  if (/"--(set|values|post-renderer)|"-f/.test(formatJson(getList(spec, "helmDefaults", "args")))) used.push("args");
  if (used.length > 0)
    throw uncheckableError(`The release uses ${formatList(used.map(code))}, which leadline does not apply.`);

  const data = buildReleaseData(release, state);
  const hostFiles = new Set(state.hostFiles);
  const evaluate = (text: string, from: TreeFile = file): Promise<string> =>
    evaluateTemplate(text, data, from, context);
  const findFiles = async (entry: Json): Promise<TreeFile[]> => {
    const path = await evaluate(String(entry));
    if (isHostPath(path)) {
      hostFiles.add(path);
      return [];
    }
    const files = findNamedFiles(path, file, tree, getString(getOption("missingFileHandler")));
    for (const one of files) if (one.path.endsWith(".gotmpl")) context.filesRead.add(one);
    if (files.length <= 1) return files;
    throw renderError(`${code(String(entry))} matches several files, which helmfile refuses in a release.`, {
      fix: "List the files one by one.",
    });
  };
  const createFile = (path: string, text: string): TreeFile =>
    createMemoryFile(path, text, { label: file.path, fetch: [] });
  const values = await flatMapAsync(getList(release, "values"), async (entry) =>
    isObject(entry)
      ? [createYamlFile("values", entry, { label: file.path, fetch: [] })]
      : flatMapAsync(await findFiles(entry), async (one) => [
          one.path.endsWith(".gotmpl") ? createFile(one.path, await evaluate(await readText(one), one)) : one,
        ]),
  );
  const secrets = await flatMapAsync(getList(release, "secrets"), async (entry) =>
    isObject(entry) || isInAbsentFolder(await evaluate(String(entry)), file, tree) ? [] : findFiles(entry),
  );
  const parameters = [
    ...getList(release, "set").flatMap((entry) => parseSetEntry(entry, "set", state, context)),
    ...getList(release, "setString").flatMap((entry) => parseSetEntry(entry, "set-string", state, context)),
  ];
  const hooks = [...getList(spec, "hooks"), ...getList(release, "hooks")];
  const hints = await context.scanner.listHints(values);
  const messages: string[] = [];
  if (getList(release, "secrets").length > 0)
    messages.push("It is rendered without its `secrets`, which are encrypted.");
  if (SECRET_REF.test(formatJson(parameters)) || hints.some(({ hasSecretRefs }) => hasSecretRefs))
    messages.push("Its `ref+…` values are not looked up.");
  if (hooks.length > 0) messages.push("Its helmfile hooks are not run.");
  const problems = messages.map((message): UncheckedPart => ({ kind: "unknown", message, file: file.path }));
  const settings = formatJson([problems, hooks, release.secrets]);
  const scope = { unseen: "input", key: formatJson([settings, secrets.map(({ id }) => id)]) } as const;
  const apiVersions = [...getList(spec, "apiVersions"), ...getList(release, "apiVersions")].map(String);
  return {
    type: "helm",
    ...(await resolveChart(getString(release, "chart") ?? "", getString(release, "version") ?? "", state, context)),
    release: getString(release, "name") ?? "",
    namespace: getReleaseNamespace(release, state),
    missingInputs: hostFiles.size > 0 ? [describeHostFiles([...hostFiles].sort(), file)] : [],
    values,
    parameters,
    crds: { ...USUAL_CRD_HANDLING.helmfile, installs: getOption("skipCRDs") !== true },
    kubeVersion: getString(getOption("kubeVersion")),
    apiVersions: apiVersions.length > 0 ? apiVersions : undefined,
    skipSchemaValidation: getOption("skipSchemaValidation") === true,
    postRenderer: {
      settings,
      files: secrets,
      apply: async (output) => ({
        ...output,
        problems: [...output.problems, ...problems.map((problem) => ({ ...problem, scope }))],
      }),
    },
  };
}

function describeHostFiles(paths: readonly string[], file: TreeFile): UncheckedPart {
  return {
    kind: "unknown",
    message: "It is rendered without the values files that only the deploy host has.",
    fix: `Check by hand what ${formatList(paths.map(code))} set.`,
    file: file.path,
    scope: { unseen: "input", key: formatJson(paths) },
  };
}

function parseSetEntry(
  entry: Json,
  flag: "set" | "set-string",
  { file }: State,
  { tree }: FileContext,
): HelmParameter[] {
  const escapeValue = (text: Json | undefined): string => String(text ?? "").replace(/[{},]/g, "\\$&");
  const [name, value, path] = ["name", "value", "file"].map((key) => String(getValue(entry, key) ?? ""));
  if (value) return [{ flag, text: `${escapeValue(name)}=${escapeValue(value)}` }];
  if (path)
    return findNamedFiles(path, file, tree).map((one) => ({ flag: "set-file", name: escapeValue(name), file: one }));
  const items = getList(entry, "values").map(escapeValue);
  return items.length > 0 ? [{ flag, text: `${escapeValue(name)}={${items.join(",")}}` }] : [];
}

async function chooseChart(chart: PackagedChart, alias: string, context: FileContext): Promise<ChartChoice> {
  const configured = await findConfiguredChart(chart, [alias, chart.repository], context);
  return configured ?? { chart, guessedChart: guessChart(chart, redactUrlPasswords(alias), context) };
}

async function resolveChart(
  chart: string,
  version: string,
  state: State,
  context: ReadingContext,
): Promise<ChartChoice> {
  const { tree, reader } = context;
  if (!chart) throw renderError("A release has no `chart`.", { fix: "Name a folder, or `repository/chart`." });
  const [, registry, artifact, tag] = /^(oci:\/\/.+)\/([^/:@]+)(?:[:@](.+))?$/.exec(chart) ?? [];
  if (registry && artifact) {
    return chooseChart({ repository: registry, name: artifact, version: tag || version || "*" }, registry, context);
  }
  const [alias = "", ...rest] = chart.split("/");
  const repository = getList(state.spec, "repositories").findLast((entry) => getString(entry, "name") === alias);
  const url = getString(repository, "url")?.replace(/\/+$/, "");
  if (url && rest.length > 0) {
    const name = rest.pop() ?? "";
    const lockPath =
      getString(state.spec, "lockFilePath") ??
      state.file.path.replace(/^.*\/|\.ya?ml(\.gotmpl)?$/g, "").concat(".lock");
    const lock = tree.getFile(resolveInTree(dirname(state.file.path), lockPath));
    if (lock) context.filesRead.add(lock);
    const locked = getList(lock && (await reader.readDocuments(lock)), 0, "dependencies")
      .filter((entry) => getString(entry, "name") === name)
      .map((entry) => String(getValue(entry, "version")))
      .find((pinned) => satisfies(pinned, version || "*"));
    const address = getValue(repository, "oci") === true ? `oci://${url.replace(/^oci:\/\//, "")}` : url;
    const packaged = { repository: [address, ...rest].join("/"), name, version: locked ?? (version || "*") };
    return chooseChart(packaged, alias, context);
  }
  const path = /::|:\/\//.test(chart) ? undefined : resolveInTree(dirname(state.file.path), chart);
  if (path !== undefined && tree.getFile(joinPath(path, "Chart.yaml"))) return { chart: { tree, path } };
  if (path !== undefined && !tree.isFolder(path) && !tree.getFile(path) && /^\.\.?\//.test(chart)) {
    throw renderError(`The chart ${code(path)} does not exist.`, { fix: "Correct `chart`, or add the folder." });
  }
  if (/^\w[\w.-]*\/\w[\w.-]*$/.test(chart)) {
    // The deploy host may know the repository from `helm repo add`.
    const choice = await chooseChart({ repository: alias, name: rest.join(), version: version || "*" }, alias, context);
    if (choice.guessedChart) return { ...choice, chart: choice.guessedChart.folder };
    if ("tree" in choice.chart) return choice;
  }
  throw uncheckableError(
    `${code(redactUrlPasswords(chart))} is neither a chart's folder nor in one of the \`repositories\`.`,
  );
}
