import { join } from "node:path";
import { inject } from "vitest";
import { type Files, WorkTree } from "../../testbed/work-tree.ts";
import { runInProcess } from "./in-process.ts";
import { leadline } from "./leadline.ts";
import { scratch } from "./scratch.ts";

/** A bare origin that holds `files` on main, a clone of it, and ways to run the command line in the clone. */
export async function createOrigin(files: Files) {
  const folder = scratch();
  const origin = join(folder, "origin.git");
  const clone = await WorkTree.create(join(folder, "clone"), origin);
  await clone.git("init", "--quiet", "--bare", "--initial-branch=main", origin);
  const push = async (more: Files, message?: string) => {
    await clone.git("pull", "--quiet", "origin", "main").catch(() => "unborn");
    await clone.commit(more, message);
    await clone.git("push", "--quiet", "origin", "main");
  };
  await push(files);
  const variables = {
    HOME: folder,
    GIT_CONFIG_NOSYSTEM: "1",
    GITHUB_ACTOR: "builder",
    LEADLINE_CACHE_DIR: inject("sharedCache"),
  };
  const createRunner =
    (run) =>
    async (line: string, cwd = clone.folder, more = {}) => {
      const { code, output } = await run(cwd, line.split(" "), { ...variables, ...more });
      return { code, text: output };
    };
  return {
    folder,
    origin,
    clone,
    push,
    onMain: (...args: string[]) => clone.git("--git-dir", origin, ...args),
    /** Runs in this process, one command at a time. */
    leadline: createRunner(runInProcess),
    /** Starts the built command. */
    spawnLeadline: createRunner(leadline),
  };
}
