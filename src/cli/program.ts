import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { getPackagePath } from "../lib/disk.ts";

/** Exit codes 0 and 1 are verdicts, so every other failure exits with 2. */
const COULD_NOT_RUN = 2;

async function main(): Promise<void> {
  const { version, description } = JSON.parse(readFileSync(getPackagePath("package.json"), "utf8"));
  const program = new Command("leadline").description(description).version(version).exitOverride();
  const args = process.argv.slice(2);
  // As in a thread, a command's name may be typed in any case.
  if (args[0] && !args[0].startsWith("-")) args[0] = args[0].toLowerCase();
  // Code is loaded only when it is needed, since loading all of it takes longer than a small review.
  if (args[0] !== "--version" && args[0] !== "-V") await (await import("./commands.ts")).addCommands(program, args[0]);
  await program.parseAsync(args, { from: "user" });
}

// The `yaml` package reads a variable for every token, and a plain object is much faster than the real `process.env`.
process.env = { ...process.env };

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

// All output is written by then. Left to end by itself, Node would first free the whole heap.
process.once("beforeExit", () => process.exit());

main().catch(async (error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : COULD_NOT_RUN;
    return;
  }
  process.exitCode = COULD_NOT_RUN;
  (await import("./failure.ts")).printFailure(error);
});
