import { type Command, InvalidArgumentError, Option } from "commander";
import type { z } from "zod";
import { apiVersionSchema, failOnSchema, kubeVersionSchema } from "../config/schema.ts";
import type { Settings } from "../config/settings.ts";
import { fails, type Review } from "../model/review.ts";
import { renderTools } from "../render/tools.ts";
import { FORMATS, type Format, formatReview } from "../report/formats.ts";
import { Templates } from "../report/templates.ts";
import { review } from "../review/review.ts";
import { type LocalOptions, withLocalRepository } from "./local-repository.ts";

interface ReviewOptions extends LocalOptions {
  format: Format;
  kubeVersion?: string;
  apiVersions?: string[];
  failOn?: Review["failOn"];
}

export function addReviewCommand(program: Command, settings: () => Settings): void {
  program
    .command("review")
    .description("say what merging a change would do to the clusters")
    .option("--repo <dir>", "the repository, which may be bare", ".")
    .requiredOption("--base <rev>", "the branch that the change would be merged into")
    .option("--head <rev>", "the change (default: the work tree, uncommitted edits included)")
    .addOption(new Option("--format <format>", "what to print").choices(FORMATS).default("text"))
    .option("--kube-version <version>", "the clusters' Kubernetes version", checkedBy(kubeVersionSchema))
    .option("--api-versions <a,b>", "APIs that the clusters serve, beyond the built-in ones", addApis)
    .addOption(
      new Option("--map-repo <url=dir>", "read that repository from a folder (repeatable)")
        .argParser(addMapping)
        .default([], "none"),
    )
    .option("--offline", "read nothing over the network")
    .option("--fail-on <level>", "exit 1 from this severity: note, warning, error or never", checkedBy(failOnSchema))
    .action((options: ReviewOptions) => runReview(options, settings()));
}

async function runReview(options: ReviewOptions, settings: Settings): Promise<void> {
  const templates = new Templates(settings.templatesFolder);
  const tools = renderTools(settings, (message) => process.stderr.write(`${message}\n`));
  const found = await withLocalRepository(options, settings, (trees, git) =>
    review({ trees, git, assumed: options }, tools),
  );
  const result = { ...found, failOn: options.failOn ?? found.failOn };
  process.stdout.write(formatReview(result, options.format, templates));
  process.exitCode = fails(result) ? 1 : 0;
}

function checkedBy<Value>(schema: z.ZodType<Value>): (text: string) => Value {
  return (text) => {
    const result = schema.safeParse(text);
    if (result.success) return result.data;
    throw new InvalidArgumentError(`It ${result.error.issues[0]?.message}.`);
  };
}

function addApis(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(checkedBy(apiVersionSchema)),
  ];
}

function addMapping(text: string, earlier: LocalOptions["mapRepo"]): LocalOptions["mapRepo"] {
  const [, url, folder] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (!url || !folder) throw new InvalidArgumentError("It must be URL=DIR.");
  return [...earlier, { url, folder }];
}
