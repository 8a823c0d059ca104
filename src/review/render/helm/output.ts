import { renderError, uncheckableError } from "../../../lib/errors.ts";
import { getString, isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { MAX_YAML_DOCUMENTS } from "../../../lib/limits.ts";
import { code, formatNumber } from "../../../lib/text.ts";
import { createInvalidYamlError } from "../../../lib/yaml/file.ts";
import { YamlError } from "../../../lib/yaml/parse.ts";
import { describeFile, getEditablePath, type TreeFile } from "../../../model/files.ts";
import type { Output } from "../../../model/output.ts";
import { extractObjects, findMissingField, type ManifestParser } from "../manifests.ts";
import { type Chart, findInChart } from "./chart.ts";
import { PLACEHOLDER_TEMPLATE } from "./placeholder-chart.ts";

const HEADER = /---(?<=^---|\n---)\n# Source: (.+)\n/g;

/** Parses the output of `helm template --include-crds`, after `stripCrdTexts`, into objects that know their file. */
export async function readHelmOutput(stream: string, chart: Chart, parser: ManifestParser): Promise<Output> {
  const output: Output = { objects: [], problems: [] };
  let rest = stream;
  for (let crd = findLeadingCrd(rest, chart); crd; crd = findLeadingCrd(rest, chart)) {
    const { header, file } = crd;
    rest = rest.slice(header.length);
    try {
      for (const body of await parser.parseFileObjects(file)) output.objects.push({ body, file, fromCrds: true });
    } catch (error) {
      output.problems.push(createInvalidYamlError(file, error).problem);
    }
  }
  const sections = splitByTemplate(rest, chart);
  // Helm prints each document under a header of its own. The first section is what precedes them.
  if (sections.length - 1 > MAX_YAML_DOCUMENTS) {
    throw uncheckableError(`The chart prints over ${formatNumber(MAX_YAML_DOCUMENTS)} documents.`, {
      fix: "Look for a loop that runs too often, or split the chart.",
    });
  }
  for (const { sourcePath, text } of sections) {
    const found = findInChart(chart, sourcePath);
    const file = found?.chart.files.get(found.path);
    if (found?.chart.placeholderFor && found.path === PLACEHOLDER_TEMPLATE) {
      output.problems.push({
        ...found.chart.placeholderFor,
        scope: { unseen: "subchart", name: found.chart.name, key: text.trim() },
      });
      continue;
    }
    try {
      for (const body of requireCompleteObjects(parser.parseDocuments(text, "render"), sourcePath, file))
        output.objects.push({ body, file, fromCrds: false });
    } catch (error) {
      if (!(error instanceof YamlError)) throw error;
      output.problems.push({
        kind: "unknown",
        message: `Helm accepts what ${code(sourcePath)} prints, but leadline cannot: ${error.message}.`,
        file: getEditablePath(file),
        fix: "Make the template print standard YAML; indentation is the usual cause.",
      });
    }
  }
  return output;
}

/** `helm template` prints any map, but the deploy refuses one that lacks a kind, an API version or a name. */
function requireCompleteObjects(
  documents: readonly Json[],
  sourcePath: string,
  file: TreeFile | undefined,
): JsonObject[] {
  const maps = documents.filter(isObject).filter((map) => Object.keys(map).length > 0);
  const objects = maps.flatMap((map) => (getString(map, "kind") ? extractObjects(map) : [map]));
  const [missingField] = objects.flatMap((body) => findMissingField(body) ?? []);
  if (missingField === undefined) return objects;
  throw renderError(`${file ? describeFile(file) : code(sourcePath)} prints an object with no ${code(missingField)}.`, {
    file: getEditablePath(file),
    cause: missingField === "metadata.name" ? "values-refused" : undefined,
    fix: "Look for an empty value, a stray `---`, or a `{{-` that joins two lines.",
  });
}

/**
 * Helm prints each `crds/` file first, verbatim, under one header. Only those headers are kept, since the files are
 * at hand and can be megabytes in every render. Skipping each by its known length keeps `# Source:` comments inside
 * them from being taken for Helm's.
 */
export async function stripCrdTexts(stream: string, chart: Chart, parser: ManifestParser): Promise<string> {
  let headers = "";
  let rest = stream;
  for (let crd = findLeadingCrd(rest, chart); crd; crd = findLeadingCrd(rest, chart)) {
    headers += crd.header;
    rest = rest.slice(crd.header.length + (await parser.readFileText(crd.file)).trimEnd().length);
  }
  // Copies the text, since a slice would keep the whole stream in memory.
  return headers ? Buffer.from(headers + rest).toString() : stream;
}

function findLeadingCrd(stream: string, chart: Chart): { header: string; file: TreeFile } | undefined {
  const [header, sourcePath] = /^\s*---\n# Source: (.+)\n/.exec(stream) ?? [];
  const found = sourcePath ? findInChart(chart, sourcePath) : undefined;
  const file = found?.path.startsWith("crds/") ? found.chart.files.get(found.path) : undefined;
  return header && file ? { header, file } : undefined;
}

/** A template may print `# Source:` comments of its own; only those that name a file of this chart count. */
function splitByTemplate(stream: string, chart: Chart): { sourcePath: string; text: string }[] {
  const headers = [...stream.matchAll(HEADER)].filter(([, sourcePath = ""]) => {
    const found = findInChart(chart, sourcePath);
    return found?.chart.files.has(found.path);
  });
  const sections = headers.map((header, index) => ({
    sourcePath: header[1] ?? "",
    text: stream.slice(header.index + header[0].length, headers[index + 1]?.index),
  }));
  return [{ sourcePath: chart.name, text: stream.slice(0, headers[0]?.index) }, ...sections];
}
