import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { quoteForShell } from "../../src/lib/text.ts";
import { CHART, type Fleet } from "./fleet.ts";
import type { Render } from "./probed.ts";

/** The flags that every Application of the fleet is rendered with. */
const COMMON_FLAG = /^--(include-crds|kube-version|api-versions)/;

async function timed(program: string, args: string[], { input = "", codes = [0] } = {}): Promise<number> {
  const start = performance.now();
  const child = spawn(program, args, { stdio: ["pipe", "ignore", "inherit"] });
  child.stdin.end(input);
  const [code] = await once(child, "close");
  if (!codes.includes(code)) throw new Error(`${program} ended with ${code} in a baseline.`);
  return performance.now() - start;
}

/** The floor: milliseconds for these processes alone, on all cores, with no sandbox and their output thrown away. */
export function replay(renders: Render[]): Promise<number> {
  const [{ command, env }] = renders;
  const input = renders.map((render) => `${render.command.slice(1).map(quoteForShell).join(" ")}\n`).join("");
  const xargs = ["xargs", "-L1", `-P${availableParallelism()}`, command[0]];
  return timed("env", ["-i", `PATH=${process.env.PATH}`, ...env, ...xargs], { input });
}

/** Checks base and head out, which is not timed, and gives each Application's arguments for both. */
async function everyRender({ apps, gitops }: Fleet, branch: string, folder: string) {
  const top = mkdtempSync(join(folder, "baseline-"));
  const sides = ["main", branch];
  for (const side of sides) await gitops.git("worktree", "add", "--quiet", "--detach", join(top, side), side);
  const renders = apps.flatMap(({ service, environment, valueFiles }) =>
    sides.map((side) => ({
      output: join(top, `${side}.out`, `${service}-${environment}`),
      args: [
        service,
        CHART,
        `--namespace=${environment}`,
        ...valueFiles.map((path) => `--values=${top}/${side}/${path}`),
      ],
    })),
  );
  return { renders, outputs: sides.map((side) => join(top, `${side}.out`)) };
}

/** The floor of a change to every Application, with the program, flags and environment of a recorded render. */
export async function floorOfAll(fleet: Fleet, { command, env }: Render, folder: string) {
  const { renders } = await everyRender(fleet, "all", folder);
  const start = [...command.slice(0, 2), ...command.filter((word) => COMMON_FLAG.test(word))];
  return {
    count: renders.length,
    ms: await replay(renders.map(({ args }) => ({ command: [...start, ...args], env }))),
  };
}

/** A plain `helm template` on base and head for every Application, on all cores, then `diff`. */
export async function byHand(fleet: Fleet, { command: [helm] }: Render, folder: string): Promise<number> {
  const { renders, outputs } = await everyRender(fleet, "one", folder);
  const env = [`HOME=${mkdtempSync(join(folder, "home-"))}`];
  const rendering = await replay(
    renders.map(({ args, output }) => ({ command: [helm, "template", ...args, `--output-dir=${output}`], env })),
  );
  return rendering + (await timed("diff", ["-r", ...outputs], { codes: [1] }));
}
