import { chmodSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createDefaultConfig } from "../../../src/config/schema.ts";
import { Git } from "../../../src/git/command.ts";
import { GitLaunchers } from "../../../src/git/launchers.ts";
import { Repository } from "../../../src/git/repository.ts";
import { SnapshotMemory } from "../../../src/git/snapshot-memory.ts";
import { findServices } from "../../../src/versions/services.ts";
import { WorkTree } from "../../../testbed/work-tree.ts";
import { scratch } from "../../support/scratch.ts";

const HOST = { PATH: process.env.PATH };
const PATHS = ["a.yaml", "app/versions/dev.yaml", "app/prod.yaml", "app/é 'x'\t.yaml", "z/deep/b.yaml"];

function open(git, memory?) {
  const repository = new Repository(git, { memory });
  onTestFinished(() => repository.close());
  return repository;
}

async function describeSnapshot(snapshot) {
  return {
    revision: snapshot.revision,
    files: await Promise.all(snapshot.listFiles().map(async (file) => [file.path, file.id, String(await file.read())])),
    pointers: [...snapshot.listPointers()],
    listed: [...snapshot.listFolderLeniently("").keys()],
    stages: findServices(snapshot, createDefaultConfig(), "gitops").flatMap(({ stages }) =>
      stages.map(({ path, file }) => [path, file?.id]),
    ),
  };
}

async function createHistory(...changes) {
  const tree = await WorkTree.create(scratch(), "https://git.example.com/acme/gitops.git");
  const commits = [await tree.commit({ "keep/file": "", ...Object.fromEntries(PATHS.map((path) => [path, "0"])) })];
  for (const change of changes) commits.push(await tree.commit(change));
  return { tree, commits, git: new Git(tree.folder, HOST) };
}

test("a snapshot is the same whatever was read before it, in this job or an earlier one", async () => {
  const content = fc.constantFrom("1", "2", "3", "4", null, { link: "keep/file" });
  const change = fc.dictionary(fc.constantFrom(...PATHS), content, { minKeys: 1, maxKeys: 2 });
  const job = fc.array(fc.integer({ min: 0, max: 4 }), { minLength: 1, maxLength: 3 });
  const changes = fc.array(change, { minLength: 4, maxLength: 4 });
  const agree = fc.asyncProperty(changes, fc.array(job, { minLength: 4, maxLength: 4 }), async (edits, jobs) => {
    const { tree, commits } = await createHistory(...edits);
    // Git runs in a subfolder, as with `--repo`.
    const git = new Git(join(tree.folder, "keep"), HOST, new GitLaunchers());
    const alone = await Promise.all(commits.map(async (id) => describeSnapshot(await open(git).readSnapshot(id))));
    const memory = new SnapshotMemory();
    for (const positions of jobs) {
      const repository = open(git, memory);
      const snapshots = await Promise.all(positions.map((position) => repository.readSnapshot(commits[position])));
      expect(await Promise.all(snapshots.map(describeSnapshot))).toEqual(positions.map((position) => alone[position]));
      await repository.close();
    }
  });
  await fc.assert(agree, { numRuns: 8 });
});

test("the next job lists no tree for an edit, and counts only its own reads", async () => {
  const { tree, git, commits } = await createHistory({ "a.yaml": "1" });
  const memory = new SnapshotMemory();
  const first = open(git, memory);
  await (await first.readSnapshot(commits[0])).getFile("a.yaml").read();
  await first.close();
  chmodSync(join(tree.folder, "app/prod.yaml"), 0o755);
  const edited = await tree.commit({});
  const commands = vi.spyOn(git, "tryRun");
  const second = open(git, memory);
  const [base, head] = await Promise.all([second.readSnapshot(commits[0]), second.readSnapshot(edited)]);
  expect(commands.mock.calls.map(([[command]]) => command)).toEqual(["diff-tree"]);
  expect([...base.listReadIds()]).toEqual([]);
  await first.close();
  expect([String(await base.getFile("a.yaml").read()), String(await head.getFile("a.yaml").read())]).toEqual([
    "0",
    "1",
  ]);
  expect([...base.listReadIds()]).toHaveLength(2);
});

test("jobs that run at once do not share a snapshot", async () => {
  const { git, commits } = await createHistory();
  const memory = new SnapshotMemory();
  const earlier = open(git, memory);
  await earlier.readSnapshot(commits[0]);
  await earlier.close();
  const [one, other] = [open(git, memory), open(git, memory)];
  const [, snapshot] = [await one.readSnapshot(commits[0]), await other.readSnapshot(commits[0])];
  await one.close();
  expect(String(await snapshot.getFile("a.yaml").read())).toBe("0");
});

test("a moved submodule is seen, whatever git is told to ignore", async () => {
  const { tree, git } = await createHistory({ ".gitmodules": '[submodule "m"]\npath = m\nurl = ./m\nignore = all\n' });
  await tree.git("config", "diff.ignoreSubmodules", "all");
  const trees = [];
  for (const digit of "12") {
    await tree.git("update-index", "--add", "--cacheinfo", `160000,${digit.repeat(40)},m`);
    trees.push((await tree.git("write-tree")).trim());
  }
  const repository = open(git);
  await repository.readSnapshot(trees[0]);
  expect((await repository.readSnapshot(trees[1])).listSubmodules().get("m")).toBe("2".repeat(40));
});

test("git from a shell gets its variables, and gives the codes and errors that it gives directly", async () => {
  const { tree } = await createHistory();
  const env = { ...HOST, GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "a.b", GIT_CONFIG_VALUE_0: 'Bearer $A "`b`"; c' };
  const [direct, launched] = [new Git(tree.folder, env), new Git(tree.folder, env, new GitLaunchers())];
  const commandLines = [
    ["config", "a.b"],
    ["config", "a.absent"],
    ["cat-file", "-p", "absent"],
    ["merge-tree", "--no-such-option"],
    ["log", "--format=%s", "--", PATHS[3]],
    ["rev-parse", "main^{commit}"],
  ];
  for (const args of commandLines) expect(await launched.tryRun(args)).toEqual(await direct.tryRun(args));
  const burst = await Promise.all(Array.from({ length: 20 }, () => launched.readOutput(["config", "a.b"])));
  expect(new Set(burst)).toEqual(new Set([env.GIT_CONFIG_VALUE_0]));
});
