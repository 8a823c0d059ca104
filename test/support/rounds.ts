import { pino } from "pino";
import { inject } from "vitest";
import { parseCommand } from "../../src/bot/commands/parse.ts";
import { catchUserErrors, runCommand } from "../../src/bot/commands/run.ts";
import { actAutomatically } from "../../src/bot/follow/act.ts";
import { recordReports } from "../../src/bot/follow/record-reports.ts";
import { withCommitter } from "../../src/cli/clone-commands.ts";
import { readSettings } from "../../src/config/settings.ts";
import { inspectClone } from "../../src/git/clone.ts";
import { getOrCreate, once } from "../../src/lib/collections.ts";
import { loadLatestCatalog } from "../../src/promotion/catalog.ts";
import { readStatuses } from "../../src/promotion/plans/status.ts";
import { createRenderTools } from "../../src/review/render/tools.ts";
import type { Files } from "../../testbed/work-tree.ts";
import { createOrigin } from "./clones.ts";
import { createEnvironment } from "./leadline.ts";
import { OWN_URL } from "./manifests.ts";

/** The steps of a round on a real repository, in this process. The forge's statuses and Redis's tables are maps. */
export async function followRepository(files: Files) {
  const origin = await createOrigin(files);
  const { folder } = origin.clone;
  const settings = readSettings(createEnvironment(origin.folder, { LEADLINE_CACHE_DIR: inject("sharedCache") }));
  const [statuses, tables] = [new Map(), new Map()];
  const project = {
    botLogin: "leadline",
    listStatuses: async (commit) => statuses.get(commit) ?? [],
    addStatus: async (commit, status) => getOrCreate(statuses, commit, () => []).push({ own: true, ...status }),
  };
  const openTable = (kind) => {
    const table = getOrCreate(tables, kind, () => new Map());
    return {
      get: async (key) => table.get(key),
      set: async (key, value) => table.set(key, value),
      delete: async (key) => table.delete(key),
      list: async () => table,
    };
  };
  const context = {
    follow: { openTable },
    log: pino({ level: "silent" }),
    redact: (text) => text,
    metrics: { promotions: { inc() {} } },
  };
  const waits: number[] = [];

  async function withRound(work) {
    const clone = await inspectClone(folder, undefined, settings.env, false);
    const options = { offline: true, mapRepo: [{ url: OWN_URL, folder }] };
    return withCommitter(clone, options, createRenderTools(settings, console.log), async (inClone) => {
      const committer = { ...inClone, listStatuses: project.listStatuses, takesReports: true };
      const partial = await loadLatestCatalog(committer);
      const readOverview = once(async () => {
        const catalog = await partial.search({});
        return { catalog, statuses: await readStatuses(catalog.services, () => true, catalog, committer) };
      });
      return work({ project, committer, catalog: partial, readOverview, wakeIn: (ms) => waits.push(ms), context });
    });
  }

  const getTip = async () => (await origin.onMain("rev-parse", "main")).trim();
  return {
    ...origin,
    project,
    waits,
    getTip,
    withRound,
    wipeRedis: () => tables.clear(),
    /** Each report is about the branch's tip and the present moment, unless it says otherwise. */
    async report(...reports) {
      const usual = { environments: ["staging"], revisions: [await getTip()], images: [], message: "", at: Date.now() };
      await withRound((round) =>
        recordReports(
          reports.map((report) => ({ ...usual, ...report })),
          round,
        ),
      );
    },
    act: () => withRound(actAutomatically),
    /** Returns the reply's sentences and rows. */
    say: (line: string) =>
      withRound(async ({ committer, catalog }) => {
        const actor = { name: "alice", user: { id: "1", login: "alice" }, role: async () => "admin" };
        const where = { place: "test", placeName: "test", eventId: String(Math.random()), prefix: "/leadline" };
        const command = parseCommand(line.split(" "), where.prefix);
        const reply = await catchUserErrors(() =>
          runCommand(command, { ...where, committer, actor, loadCatalog: async () => catalog }),
        );
        return [...reply.sentences, ...(reply.table?.rows ?? []).map((row) => row.join(" | "))].join("\n");
      }),
  };
}
