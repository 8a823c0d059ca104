// The benchmark: `npm run bench -- --help`. docs/contribute/benchmarks.md explains its figures.
import { availableParallelism, cpus, loadavg } from "node:os";
import { resolve } from "node:path";
import { Argument, Command, InvalidArgumentError } from "commander";
import { readSettings } from "../../src/config/settings.ts";
import { withScratchFolder } from "../../src/lib/disk.ts";
import { getHelmProgram } from "../../src/review/render/programs.ts";
import { createRenderTools } from "../../src/review/render/tools.ts";
import { newBench } from "./bench.ts";
import { promotion, warm, webhooks, workers } from "./bot-scenarios.ts";
import { commands, real, startup } from "./real-scenarios.ts";
import { admission, all, config, docs, growth, one, stack } from "./shell-scenarios.ts";
import { HEADER, rowText } from "./table.ts";

const SCENARIOS = {
  real,
  commands,
  startup,
  one,
  warm,
  docs,
  config,
  admission,
  all,
  stack,
  growth,
  webhooks,
  promotion,
  workers,
};
const SMALLEST = 60;

function size(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= SMALLEST) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number, ${SMALLEST} or more.`);
}

const command = new Command("npm run bench --")
  .addArgument(new Argument("[scenarios...]", "default: every one").choices(Object.keys(SCENARIOS)))
  .option("--size <number>", "Applications in the fleet", size, 1000)
  .option("--grown <number>", "Applications in the larger fleet of `growth`", size, 10_000)
  .option("--repository <dir>", "for `stack`, a repository with kube-prometheus-stack and its dependencies", (path) =>
    resolve(path),
  )
  .option("--revision <rev>", "the commit to review there", "HEAD")
  .option("--mirrors <dir>", "for `real` and `commands`, a folder with clones of the public repositories", (path) =>
    resolve(path),
  )
  .option("--release <dir>", "for `real`, a built checkout of the release to compare with", (path) => resolve(path))
  .option("--only <pattern>", "for `real`, the repositories to review")
  .parse();

const { programs, sandbox } = createRenderTools(readSettings(process.env), console.error);
const { mode } = await sandbox.getStatus();
const machine = [
  `${availableParallelism()} cores of ${cpus()[0].model}`,
  `load ${loadavg()[0].toFixed(2)}`,
  `Node ${process.version}`,
  `Helm ${(await programs.find(getHelmProgram(undefined))).version}`,
  `sandbox: ${mode}`,
];
console.log(`${machine.join(", ")}\n\n${HEADER}`);
await withScratchFolder(async (folder) => {
  const bench = newBench(folder, { ...command.opts(), isSandboxed: mode !== "none" });
  for (const name of command.args.length > 0 ? command.args : Object.keys(SCENARIOS)) {
    for (const row of await SCENARIOS[name](bench)) console.log(rowText(row));
  }
});
