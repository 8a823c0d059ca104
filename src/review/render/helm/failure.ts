import { flatMapAsync } from "../../../lib/collections.ts";
import { isCredentialWord, looksSensitive } from "../../../lib/credential-keys.ts";
import { type ProblemCause, ProblemError, renderError } from "../../../lib/errors.ts";
import { isObject, type Json } from "../../../lib/json.ts";
import { createRedactor } from "../../../lib/redact.ts";
import { code, shorten } from "../../../lib/text.ts";
import { describeFile, getEditablePath, type TreeFile } from "../../../model/files.ts";
import type { SourceReader } from "../source-reader.ts";
import { type Chart, findInChart, listPlaceholderProblems } from "./chart.ts";
import { findDependencyReaders } from "./dependency-readers.ts";

const TEMPLATE_POSITION = /([^\s("]+\/templates\/[^\s:")]+)(?::(\d+))?(?::\d+)?/g;

/** Turns Helm's error output into a problem with a file, line and cause. Throws if a values file is not YAML. */
export async function explainHelmFailure(
  stderr: string,
  chart: Chart,
  valuesFiles: readonly TreeFile[],
  reader: SourceReader,
): Promise<ProblemError> {
  const text = await maskHelmError(stderr, chart, valuesFiles, reader);

  const failure = describeFailure(text, chart, valuesFiles);
  const missing = [...chart.subcharts].filter(([, { placeholderFor }]) => placeholderFor).map(([name]) => name);
  // The defaults of a dependency may be what the chart's schema requires.
  const failsSchema =
    text.includes("specifications of the schema") &&
    missing.some((name) => new RegExp(`[-/'] ?${name.replace(/\W/g, ".")}\\b`).test(text));
  return excuseMissingDependency(failure, chart, failsSchema || /no template "|nil pointer/.test(text));
}

/**
 * Turns a failure into an unchecked part if it may stem from a dependency that is left out: if `isSuspect`, or if the
 * failing template reads the dependency's values.
 */
export async function excuseMissingDependency(
  failure: ProblemError,
  chart: Chart,
  isSuspect = false,
): Promise<ProblemError> {
  const [missing] = listPlaceholderProblems(chart);
  const { problem } = failure;
  if (missing?.kind !== "unknown" || problem.kind !== "broken" || problem.cause === "file-malformed") return failure;
  if (!isSuspect && !(await findDependencyReaders(chart)).some(({ path }) => path === problem.file)) return failure;
  const cause = missing.message.replace(
    /^The objects of the (dependency .*?) are left out\./,
    "The chart does not render without its $1.",
  );
  return new ProblemError({ ...missing, message: cause });
}

function describeFailure(text: string, chart: Chart, valuesFiles: readonly TreeFile[]): ProblemError {
  // The innermost position comes last, and is followed by its template's name without a line.
  const positions = [...text.matchAll(TEMPLATE_POSITION)];
  const position = positions.findLast(([, , line]) => line) ?? positions.at(-1);
  const found = position?.[1] ? findInChart(chart, position[1]) : undefined;
  const template = found?.chart.files.get(found.path);
  const refusesValues = /execution error|nil pointer|specifications of the schema|wrong type for value/.test(text);
  const valuesCause: ProblemCause | undefined = refusesValues ? "values-refused" : undefined;
  if (position && template) {
    // For an unclosed action or comment, Helm gives the cause before the position.
    const unclosed = /: ([^:]*) started at \S+$/.exec(text)?.[1];
    const cause =
      unclosed ?? text.slice(position.index + position[0].length).replace(/^(executing "[^"]*"|["):\s]|at )+/, "");
    const line = position[2] ? Number(position[2]) : undefined;
    const where = `${describeFile(template)}${line ? `, line ${line}` : ""}`;
    const editable = getEditablePath(template);
    return renderError(
      text.startsWith("YAML parse error")
        ? `What ${where} prints is not valid YAML: ${quoteCause(cause)}`
        : `Helm fails in ${where}: ${quoteCause(cause)}`,
      {
        file: editable,
        line: editable === undefined ? undefined : line,
        cause: text.startsWith("parse error") ? "file-malformed" : valuesCause,
        fix: refusesValues
          ? "Set the value that the template asks for, or correct the template."
          : "Correct the template.",
      },
    );
  }

  const named = valuesFiles[Number(/<values>\/(\d+)\.yaml/.exec(text)?.[1])];
  const chartDefaults = chart.files.get("values.yaml");
  const unloadable = text.startsWith("cannot load values.yaml") ? chartDefaults : undefined;
  const culprit = named ?? unloadable ?? (refusesValues ? (valuesFiles.at(-1) ?? chartDefaults) : undefined);
  return renderError(`Helm fails: ${quoteCause(text.replace(/<values>\/\d+\.yaml/, named?.path ?? ""))}`, {
    file: getEditablePath(culprit ?? chart.files.get("Chart.yaml")),
    cause: /^(cannot load|validation: chart\.metadata)/.test(text) ? "file-malformed" : valuesCause,
    fix: suggestFix(text, culprit),
  });
}

/** Helm's error on one line, with every sensitive value of the chart and its values files masked. */
async function maskHelmError(
  stderr: string,
  chart: Chart,
  valuesFiles: readonly TreeFile[],
  reader: SourceReader,
): Promise<string> {
  const defaults = [...chart.files].filter(([path]) => /^(charts\/[^/]+\/)*values\.yaml$/.test(path));
  const values = await flatMapAsync([...defaults.map(([, file]) => file), ...valuesFiles], (file) =>
    reader.readDocuments(file),
  );
  // A secret that is part of a template's path is not masked: the mask would break the path, and reveal the value.
  const paths = [...stderr.matchAll(TEMPLATE_POSITION)].map(([, path]) => path).join("\n");
  const secrets = values.flatMap((value) => listSensitiveTexts(value, false));
  const redact = createRedactor(secrets.filter((secret) => !paths.includes(secret) && !isCredentialWord(secret)));
  return redact(stderr.slice(Math.max(0, stderr.search(/^Error: /m))))
    .replace(/^Error: |Use --debug flag.*$/gs, "")
    .replace(/\s+/g, " ")
    .trim();
}

function suggestFix(cause: string, culprit: TreeFile | undefined): string {
  if (/UTF-(8|16)/.test(cause))
    return "Save the file as UTF-8. Helm 4 fails on most UTF-16, and no Helm reads Windows-1252.";
  return culprit ? "Correct the values." : "Correct the chart; `helm template` shows the same error.";
}

/** Cuts off the maps and values that Go prints in some errors, since they may be a Secret's. */
function quoteCause(cause: string): string {
  return code(shorten(cause.replaceAll("<chart>", ".").replace(/(map\[|(?<=can't iterate over )).*$/, "…"), 400));
}

function listSensitiveTexts(value: Json, sensitive: boolean): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => listSensitiveTexts(item, sensitive));
  if (!isObject(value)) return sensitive && typeof value === "string" && value.length > 3 ? [value] : [];
  return Object.entries(value).flatMap(([key, item]) => listSensitiveTexts(item, sensitive || looksSensitive(key)));
}
