import { type Command, Option } from "commander";
import { failOnSchema } from "../config/schema.ts";
import type { Settings } from "../config/settings.ts";
import { fails, type Review } from "../model/review.ts";
import { FORMATS, type Format, formatReview } from "../report/formats.ts";
import { Templates } from "../report/templates.ts";
import { checkRepository } from "../review/check.ts";
import { type InspectOptions, withOneTree, withOneTreeOptions } from "./inspect.ts";
import { checkedBy } from "./options.ts";
import { withTerminalTools } from "./terminal.ts";

interface CheckOptions extends InspectOptions {
  format: Format;
  failOn?: Review["failOn"];
}

export function addCheckCommand(program: Command, settings: () => Settings): void {
  const command = program
    .command("check")
    .description("run every rule that needs no base over the whole repository")
    .addOption(new Option("--format <format>", "what to print").choices(FORMATS).default("text"))
    .option("--fail-on <level>", "exit 1 from this severity: note, warning, error or never", checkedBy(failOnSchema));
  withOneTreeOptions(command).action(async (options: CheckOptions) => {
    const found = await withOneTree(options, settings(), (input) =>
      withTerminalTools(settings(), (tools) => checkRepository(input, tools)),
    );
    const result = { ...found, failOn: options.failOn ?? found.failOn };
    process.stdout.write(formatReview(result, options.format, new Templates(settings().templatesFolder)));
    process.exitCode = fails(result) ? 1 : 0;
  });
}
