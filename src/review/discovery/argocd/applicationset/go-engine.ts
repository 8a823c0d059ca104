import { createMemoryFile } from "../../../../git/snapshot.ts";
import { unique } from "../../../../lib/collections.ts";
import { type ProblemError, renderError, uncheckableError } from "../../../../lib/errors.ts";
import { formatJson, getString } from "../../../../lib/json.ts";
import { code, shorten } from "../../../../lib/text.ts";
import type { FileSet } from "../../../../model/files.ts";
import type { RenderServices } from "../../../render/services.ts";
import { HELPERS, rewriteForHelm } from "./go-dialect.ts";
import type { TemplateEngine } from "./templating.ts";

/** `include`, unlike `tpl`, parses each text once and leaves `<no value>` in. Base64 keeps Helm from removing that text later. */
const MAIN = `
{{- $results := list }}
{{- range $job := mustFromJson .Values.jobs }}
  {{- $texts := list }}
  {{- range $job.texts }}
    {{- $texts = append $texts (include (printf "engine/templates/_%d" (int .)) $job.parameters) }}
  {{- end }}
  {{- $results = append $results $texts }}
{{- end }}
results: {{ mustToJson $results | b64enc | quote }}
`;

type EngineServices = Pick<RenderServices, "helm" | "toolRunner" | "scanner" | "parser">;

/** One tool's flavour of Go templates. */
export interface Dialect {
  /** The tool's name, as the subject of a sentence. */
  tool: string;
  /** The named templates that the output of `rewrite` calls. */
  helpers: string;
  /** Returns a template for which Helm gives the result that the tool would. */
  rewrite(template: string): string;
}

/** The engine for `goTemplate: true`. */
export function createGoEngine(services: EngineServices, strict: boolean): TemplateEngine {
  return createDialectEngine(services, {
    tool: "Argo CD",
    helpers: HELPERS,
    rewrite: (text) => rewriteForHelm(text, strict),
  });
}

/** Puts the templates in a chart, and runs Helm once for all the jobs. */
export function createDialectEngine(
  { helm, toolRunner, scanner, parser }: EngineServices,
  dialect: Dialect,
): TemplateEngine {
  return async (jobs) => {
    const texts = unique(jobs.flatMap((job) => job.texts));
    if (texts.length === 0) return jobs.map(() => []);
    const numbers = new Map(texts.map((text, index) => [text, index]));
    const chart = createFileSet({
      "Chart.yaml": "apiVersion: v2\nname: engine\nversion: 1.0.0\n",
      "templates/main.yaml": MAIN,
      "templates/_helpers": dialect.helpers,
      ...Object.fromEntries(texts.map((text, index) => [`templates/_${index}`, dialect.rewrite(text)])),
    });
    const numbered = jobs.map((job) => ({ ...job, texts: job.texts.map((text) => numbers.get(text)) }));
    const { varies } = await scanner.combineHints([...chart.values()]);
    toolRunner.hasChanceOutcome ||= varies;
    const outcome = await toolRunner.run({
      program: helm,
      inputs: { chart, data: createFileSet({ "jobs.json": formatJson(numbered) }) },
      args: (folders) => ["template", `--set-file=jobs=${folders.data}/jobs.json`, "--", "engine", `${folders.chart}`],
      repeatable: !varies,
    });
    if (!outcome.ok) throw explainFailure(outcome.error, texts, dialect);
    const [printed] = parser.parseDocuments(outcome.output);
    return JSON.parse(Buffer.from(getString(printed, "results") ?? "", "base64").toString());
  };
}

function createFileSet(contents: Record<string, string>): FileSet {
  const origin = { label: "ApplicationSet", fetch: [] };
  return new Map(Object.entries(contents).map(([path, content]) => [path, createMemoryFile(path, content, origin)]));
}

function explainFailure(stderr: string, texts: readonly string[], { tool }: Dialect): ProblemError {
  const text = stderr.replace(/Use --debug flag.*$/s, "").replace(/\s+/g, " ");
  const [, number, line = "1"] = [...text.matchAll(/templates\/_(\d+):(\d+)/g)].at(-1) ?? [];
  const failingLine = texts[Number(number)]?.split("\n")[Number(line) - 1]?.trim();
  // Go prints whole maps in some errors.
  const cause = text.replace(/^.*(>: |\): )/, "").replace(/map\[.*$/, "…");
  const subject = failingLine ? `The template ${code(shorten(failingLine, 120))}` : "A template";
  const message = `${subject} fails: ${code(shorten(cause.trim(), 300))}.`;
  if (/mustFromJson:|args for include/.test(cause)) {
    return uncheckableError(`${message} ${tool} may accept it.`, {
      fix: "Give `slugify` its size as a plain number, and `fromJson` valid JSON.",
    });
  }
  return renderError(message, { fix: "Correct the template, or give every parameter set the keys that it uses." });
}
