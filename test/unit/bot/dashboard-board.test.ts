import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { buildBoard } from "../../../src/bot/dashboard/board.ts";
import { Git } from "../../../src/git/command.ts";
import { Repository } from "../../../src/git/repository.ts";
import { loadLatestCatalog } from "../../../src/promotion/catalog.ts";
import { digestPlans } from "../../../src/promotion/plans/plan.ts";
import { readStatuses } from "../../../src/promotion/plans/status.ts";
import { planRequest } from "../../../src/promotion/requests/request.ts";
import { WorkTree } from "../../../testbed/work-tree.ts";
import { tagged, version } from "../../support/reviewed-request.ts";
import { newFolder, removeFolder } from "../../support/scratch.ts";

const ENVIRONMENTS = ["dev", "qa", "staging", "eu", "us", "late"];
const SETTINGS = `environments:
  - dev
  - {name: qa, auto: true}
  - {name: staging, auto: true, approval: true}
  - {name: eu, group: prod}
  - {name: us, group: prod, from: staging}
  - {name: late, from: staging, soak: 36500d}
`;

/** Each digit is a major version, in the order of the environments. */
const versionsOf = (service, digits) =>
  Object.fromEntries(
    [...digits].map((digit, index) => [version(ENVIRONMENTS[index], service), tagged(`${digit}.0.0`)]),
  );

const folder = newFolder();
let [catalog, board, brought] = [];
beforeAll(async () => {
  const clone = await WorkTree.create(folder, folder);
  const date = new Date("2024-01-01T10:30:00Z");
  const commit = (all, message?) =>
    clone.commit(
      Object.assign(
        { ".leadline.yaml": SETTINGS },
        ...Object.entries(all).map(([name, digits]) => versionsOf(name, digits)),
      ),
      message,
      date,
    );
  await commit({ automatic: "211111", approved: "221111", grouped: "222112", soaking: "222221", older: "111221" });
  await commit({ undone: "222222", broken: "111111", first: "111111" });
  brought = await commit({ broken: "222222" });
  await commit(
    { undone: "222112" },
    `Roll undone back to 1.0.0 in prod\n\nLeadline-Promotion: v1 ${"a".repeat(32)}\nLeadline-Restores: ${brought}`,
  );

  const repository = new Repository(new Git(folder, { PATH: process.env.PATH }));
  const committer = {
    id: "gitea:1",
    repository: "acme/gitops",
    git: repository.git,
    cacheFolder: join(folder, ".git/cache"),
    fetchLatest: async () => repository.readSnapshot(await repository.git.resolveCommit("main")),
    findArrival: async () => undefined,
  };
  catalog = await loadLatestCatalog(committer);
  const statuses = await readStatuses(catalog.services, () => true, catalog, committer);
  for (const status of statuses) {
    if (["broken", "first"].includes(status.service) && status.stage.environment === "eu")
      status.health = { state: "degraded" };
  }
  board = await buildBoard(statuses, { catalog, committer, place: "gitea:1:dashboard" });
  await repository.close();
});
afterAll(() => removeFolder(folder));

test("a box is offered for a group as one, and for an automatic promotion that needs approval, and for nothing else", () => {
  expect(
    board.ready.map(({ button: { offer }, needsApproval }) => [...offer.services, offer.environment, needsApproval]),
  ).toEqual([
    ["grouped", "prod", false],
    ["approved", "staging", true],
  ]);
});

test("each box is bound to the plans that its press will make", async () => {
  expect.assertions(2);
  for (const { button } of board.ready)
    expect(digestPlans(await planRequest(button.offer, catalog))).toBe(button.offer.digest);
});

test.each([
  ["automatic", "qa", /^automatic, but not committed/],
  ["older", "prod", /^would be a downgrade$/],
  ["undone", "prod", /^was rolled back$/],
  ["soaking", "late", /^soaks until 2123-12-08 10:30 UTC$/],
])("%s waits for %s, with the reason", (service, destination, reason) => {
  expect(board.waiting.filter((one) => one.service === service)).toMatchObject([
    { destination, reasons: [expect.stringMatching(reason)] },
  ]);
});

test("a failing version can be rolled back unless it is the first", () => {
  expect(
    board.failures.map(({ status, rollback }) => [status.service, rollback?.detail, rollback?.offer.digest]),
  ).toEqual([
    ["broken", "`broken` `2.0.0` → `1.0.0` in `eu`", brought],
    ["first", undefined, undefined],
  ]);
});
