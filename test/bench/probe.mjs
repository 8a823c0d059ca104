// Loaded into the built leadline with `--import`. It notes, in the folder that BENCH_PROBE names, what cannot be seen from outside.
import { ChildProcess } from "node:child_process";
import { appendFileSync, cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";

const { BENCH_PROBE: folder, BENCH_RECORD: records } = process.env;
const INPUT = /\/[^=]*\/inputs\/(\w+)/g;

let noted = 0;

/** A review deletes its inputs and reuses their folders, so a render that is to be run again needs copies. */
function withCopiedInputs(text) {
  return text.replace(INPUT, (input, name) => {
    const copy = join(folder, name.startsWith("own") ? `${name}-${noted}` : name);
    if (!existsSync(copy)) cpSync(input, copy, { recursive: true });
    return copy;
  });
}

function noteRender(args, envPairs) {
  // A sandbox's own arguments come first.
  const start = args.indexOf("template") - 1;
  if (start < 0) return;
  noted += 1;
  const note = records ? { command: args.slice(start).map(withCopiedInputs), env: envPairs.map(withCopiedInputs) } : {};
  appendFileSync(join(folder, "renders"), `${JSON.stringify(note)}\n`);
}

const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  noteRender(options.args, options.envPairs);
  const result = spawn.call(this, options);
  // Most renders are lines that a launcher's shell reads.
  if (options.args.at(-1) === "/bin/sh") {
    const write = this.stdin.write.bind(this.stdin);
    this.stdin.write = (line) => {
      const command = /; exec '(.*)'\) <\/dev\/null/.exec(line)?.[1].split("' '") ?? [];
      const variables = [...line.matchAll(/export (\w+)='([^']*)'/g)].map(([, name, value]) => `${name}=${value}`);
      noteRender(command, variables);
      return write(line);
    };
  }
  return result;
};

const delays = monitorEventLoopDelay({ resolution: 10 });
delays.enable();
function writeUsage() {
  const usage = { megabytes: (process.resourceUsage().maxRSS * 1024) / 1e6, stallMs: delays.max / 1e6 };
  writeFileSync(join(folder, "usage"), JSON.stringify(usage));
  delays.reset();
}
process.on("SIGUSR2", writeUsage).on("exit", writeUsage);
