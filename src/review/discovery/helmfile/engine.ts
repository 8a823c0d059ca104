import { setTimeout as sleep } from "node:timers/promises";
import { createMemoryFile } from "../../../git/snapshot.ts";
import { getOrCreate } from "../../../lib/collections.ts";
import { digest, digestExactly } from "../../../lib/digest.ts";
import { isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import type { RenderServices } from "../../render/services.ts";
import { findTemplateHints } from "../../render/template-hints.ts";
import { HELPERS } from "./dialect.ts";

/** How long a run waits for more templates to join it. */
const GATHER_MS = 10;
const MAX_JOBS_IN_RUN = 200;
const MAX_RUNNERS = 2;
/** Each failing template costs a run of Helm. */
const MAX_FAILED_RUNS = 100;

export interface TemplateFile {
  id: string;
  content: string;
}

/** One translated template, and all that it may read. */
export interface TemplateJob {
  text: string;
  data: JsonObject;
  /** Each file that `readFile` may ask for, by its path. */
  files: Record<string, TemplateFile>;
  /** The translation of each text that `tpl` may be given. */
  translations: Record<string, string>;
}

/** `read` holds the paths that `readFile` did ask for. */
export type TemplateResult = { text: string; read: string[] } | { failure: string };

interface QueuedJob extends TemplateJob {
  resolve(result: TemplateResult): void;
  reject(error: unknown): void;
}

/**
 * Evaluates helmfile templates with Helm, which has Go's templates and Sprig but cannot run a program or read a file
 * or a variable. One engine serves both sides of a review, and puts many templates into one run.
 */
export class TemplateEngine {
  readonly #services: Pick<RenderServices, "helm" | "toolRunner" | "parseCache">;
  readonly #results = new Map<string, Promise<TemplateResult>>();
  readonly #queue: QueuedJob[] = [];
  readonly #varies = new Map<string, boolean>();
  #runners = 0;
  #failedRuns = 0;

  constructor(services: Pick<RenderServices, "helm" | "toolRunner" | "parseCache">) {
    this.#services = services;
  }

  evaluate(job: TemplateJob): Promise<TemplateResult> {
    const key = digestExactly([job.text, job.data]);
    const listIds = (paths: readonly string[]): string => String(paths.map((path) => job.files[path]?.id));
    const paths = Object.keys(job.files);
    return getOrCreate(this.#results, digest(key, paths, listIds(paths)), async () => {
      const { helm, toolRunner, parseCache } = this.#services;
      const topic = `template by ${await toolRunner.useProgram(helm)}`;
      // A template may be offered hundreds of files, and only those that it read decide its result.
      const cached = parseCache.get<{ text: string; read: string[]; ids: string }>(topic, key);
      if (cached && cached.ids === listIds(cached.read)) return cached;
      const result = await new Promise<TemplateResult>((resolve, reject) => {
        this.#queue.push({ ...job, resolve, reject });
        if (this.#runners === 0 || (this.#queue.length === MAX_JOBS_IN_RUN && this.#runners < MAX_RUNNERS))
          void this.#drain();
      });
      const read = "read" in result ? result.read : [];
      const texts = [job.text, ...read.map((path) => job.files[path]?.content ?? "")];
      if (texts.some((text) => getOrCreate(this.#varies, text, () => findTemplateHints(text).varies)))
        toolRunner.hasChanceOutcome = true;
      else if ("text" in result)
        parseCache.set(topic, key, { ...result, ids: listIds(result.read) }, result.text.length);
      return result;
    });
  }

  /** Several runs are under way at once, so that one's results are read while Helm works on the next. */
  async #drain(): Promise<void> {
    this.#runners += 1;
    while (this.#queue.length > 0) {
      await sleep(GATHER_MS);
      const jobs = this.#queue.splice(0, MAX_JOBS_IN_RUN);
      if (this.#queue.length > 0 && this.#runners < MAX_RUNNERS) void this.#drain();
      await this.#run(jobs).catch((error) => {
        for (const job of jobs) job.reject(error);
      });
    }
    this.#runners -= 1;
  }

  async #run(jobs: readonly QueuedJob[]): Promise<void> {
    if (jobs.length === 0) return;
    if (this.#failedRuns >= MAX_FAILED_RUNS) {
      for (const job of jobs) job.resolve({ failure: `over ${MAX_FAILED_RUNS} other templates failed before it` });
      return;
    }
    const { helm, toolRunner } = this.#services;
    const contents = {
      "Chart.yaml": "apiVersion: v2\nname: engine\nversion: 1.0.0\n",
      "templates/_helpers": HELPERS,
      "templates/main.yaml": formatMainTemplate(jobs),
    };
    const origin = { label: "helmfile", fetch: [] };
    const chart = new Map(Object.entries(contents).map(([path, text]) => [path, createMemoryFile(path, text, origin)]));
    const outcome = await toolRunner.run({
      program: helm,
      inputs: { chart },
      args: (folders) => ["template", "--", "engine", `${folders.chart}`],
      repeatable: false,
    });
    if (!outcome.ok) return this.#retryWithoutFailure(jobs, outcome.error);
    const printed = /^results: "(.*)"$/m.exec(outcome.output)?.[1] ?? "";
    const results: TemplateResult[] = JSON.parse(Buffer.from(printed, "base64").toString());
    for (const [index, result] of results.entries()) jobs[index]?.resolve(result);
  }

  /** Helm stops at the first template that fails, and then prints nothing for the others. */
  async #retryWithoutFailure(jobs: readonly QueuedJob[], error: string): Promise<void> {
    this.#failedRuns += 1;
    const failed = jobs.length === 1 ? jobs[0] : jobs[Number(/main\.yaml:(\d+)/.exec(error)?.[1]) - 2];
    if (!failed) {
      await this.#run(jobs.slice(0, jobs.length >> 1));
      return this.#run(jobs.slice(jobs.length >> 1));
    }
    failed.resolve({ failure: extractCause(error) });
    // The same text is likely to fail with other data too, so it must not hold up the large run again.
    await this.#run(jobs.filter((job) => job !== failed && job.text === failed.text));
    await this.#run(jobs.filter((job) => job.text !== failed.text));
  }
}

/** The first line declares what jobs share. Each job then has one line, so that an error's line names the job. */
function formatMainTemplate(jobs: readonly TemplateJob[]): string {
  const shared = new Map<string, string>();
  const share = (value: Json): string =>
    `(get $shared "${getOrCreate(shared, formatLiteral(value), () => String(shared.size))}")`;
  const contents: Record<string, string> = {};
  // The jobs of one file share these, which can be hundreds of entries.
  const readable = new Map<TemplateJob["files"], string>();
  const formatReadable = (files: TemplateJob["files"], translations: TemplateJob["translations"]): string => {
    const paths: JsonObject = {};
    for (const [path, { id, content }] of Object.entries(files)) {
      paths[path] = id;
      contents[id] = content;
    }
    return `"paths" ${share(paths)} "translations" ${share(translations)}`;
  };
  const lines = jobs.map(({ text, data, files, translations }) => {
    const { Values = {}, Environment = {}, StateValues: _, ...rest } = data;
    const { Values: _same, ...environment } = Environment as JsonObject;
    const mayEditValues = /\b(set|unset|merge\w*|mustMerge\w*|tpl)\b/.test(text.replaceAll("set $call__", ""));
    return [
      `$values := ${share(Values)}${mayEditValues ? " | deepCopy" : ""}`,
      `$call := dict "read" dict "contents" $contents ${getOrCreate(readable, files, () => formatReadable(files, translations))}`,
      `$data := set (set (set ${formatLiteral(rest)} "Values" $values) "StateValues" $values) "Call__" $call`,
      `$_ := set $data "Environment" (set ${formatLiteral(environment)} "Values" $values)`,
      `$text := tpl ${share(text)} $data`,
      `$results = append $results (dict "text" $text "read" (keys $call.read | sortAlpha))`,
    ]
      .map((action) => `{{- ${action} }}`)
      .join("");
  });
  const entries = [...shared].map(([literal, key]) => `"${key}" ${literal}`).join(" ");
  const first = `{{- $results := list }}{{ $contents := ${formatLiteral(contents)} }}{{ $shared := dict ${entries} }}`;
  return [first, ...lines, "results: {{ mustToJson $results | b64enc | quote }}"].join("\n");
}

/** The value as a template expression. Passed as JSON or as Helm values, its integers would become floats. */
function formatLiteral(value: Json): string {
  if (Array.isArray(value)) return `(list ${value.map(formatLiteral).join(" ")})`;
  if (isObject(value)) return `(dict ${Object.entries(value).flat().map(formatLiteral).join(" ")})`;
  if (value === null) return "nil";
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}

/** The start of the error quotes the template, and Go prints whole maps in some errors. */
function extractCause(error: string): string {
  return error
    .replace(/Use --debug flag.*$/s, "")
    .replace(/\s+/g, " ")
    .replace(/^.*(>: |\): |gotpl:\d+: )/, "")
    .replace(/map\[.*$/, "…")
    .trim();
}
