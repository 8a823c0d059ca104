import { existsSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { removeAbandonedScratch, trimCache } from "../../../src/git/cache-cleanup.ts";
import { buildMergeSides } from "../../../src/git/merge.ts";
import { createIsolatedRemote, Mirror } from "../../../src/git/mirror.ts";
import { MirrorLostError, STAMP_FILE } from "../../../src/git/mirror-git.ts";
import { Repository } from "../../../src/git/repository.ts";
import { readCached, writeCached } from "../../../src/lib/disk-cache.ts";
import { SharedSlots } from "../../../src/review/render/slots.ts";
import { WorkTree } from "../../../testbed/work-tree.ts";
import { DAMAGE, filesBelow, rewrite } from "../../support/damage.ts";
import { answerGit } from "../../support/git-http.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { scratch } from "../../support/scratch.ts";

const HOST = { PATH: process.env.PATH };
const MERGED = { "a.yaml": "a: changed\n", "b.yaml": "b: moved on\n" };

/** A branch and its target that have both moved on, and a cache that has read their merge. */
async function warmCache() {
  const [root, cache] = [scratch(), scratch()];
  const origin = await WorkTree.create(join(root, "shop"), "unused");
  await origin.commit({ "a.yaml": "a: first\n", "b.yaml": "b: first\n" });
  await origin.git("checkout", "-b", "change");
  await origin.commit({ "a.yaml": MERGED["a.yaml"] });
  await origin.git("checkout", "main");
  await origin.commit({ "b.yaml": MERGED["b.yaml"] });
  const forge = { isUp: true };
  const server = await serveOnLoopback((request, response, body) =>
    forge.isUp ? answerGit(root, request, response, body) : response.writeHead(502).end(),
  );
  onTestFinished(server.stop);
  const open = (name = "shop") => Mirror.open(cache, [name], createIsolatedRemote(`${server.url}/shop/.git`, HOST));
  async function readMerge(opened = undefined) {
    const mirror = opened ?? (await open());
    const repository = new Repository(mirror.git);
    try {
      const [tip, change] = await mirror.fetch(["refs/heads/main", "refs/heads/change"]);
      const { head } = await buildMergeSides(repository, tip, change);
      return Object.fromEntries(
        await Promise.all(head.listFiles().map(async (file) => [file.path, `${await file.read()}`])),
      );
    } finally {
      await repository.close();
    }
  }
  await readMerge();
  const { folder } = (await open()).git;
  const objectOf = async (name) =>
    join(folder, "objects", (await origin.git("rev-parse", name)).trim().replace(/^../, "$&/"));
  return { cache, folder, forge, open, readMerge, objectOf };
}

const onceMoreIfLost = (read) =>
  read().catch((error) => (error instanceof MirrorLostError ? read() : Promise.reject(error)));

function age(path, days) {
  const then = new Date(Date.now() - days * 24 * 3600_000);
  utimesSync(path, then, then);
}

function oldFile(path, days, bytes = 1) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, "x".repeat(bytes));
  age(path, days);
  return path;
}

describe("a damaged mirror", () => {
  test.each(Object.keys(DAMAGE).filter((name) => !name.startsWith("renders")))("heals: %s", async (name) => {
    const { cache, readMerge } = await warmCache();
    DAMAGE[name](cache);
    expect(await onceMoreIfLost(readMerge)).toEqual(MERGED);
  });

  test.each(["change:a.yaml", "main~^{tree}", "main~"])("heals when it lacks only %s", async (name) => {
    const { readMerge, objectOf } = await warmCache();
    rmSync(await objectOf(name));
    expect(await onceMoreIfLost(readMerge)).toEqual(MERGED);
  });

  test("never gives one file's content for another's", async () => {
    const { readMerge, objectOf } = await warmCache();
    const earlier = readFileSync(await objectOf("main:a.yaml"));
    rewrite(await objectOf("change:a.yaml"), () => earlier);
    await expect(readMerge()).rejects.toThrow(MirrorLostError);
    expect(await readMerge()).toEqual(MERGED);
  });

  test("fails a job that still has it open, which leaves its replacement alone", async () => {
    const { cache, open, readMerge } = await warmCache();
    const old = await open();
    DAMAGE["HEAD deleted"](cache);
    await onceMoreIfLost(readMerge);
    const replacement = await open();
    await expect(readMerge(old)).rejects.toThrow(MirrorLostError);
    expect(await readMerge(replacement)).toEqual(MERGED);
  });

  test("is not what a forge's outage is taken for", async () => {
    const { folder, forge, readMerge } = await warmCache();
    const before = filesBelow(folder);
    forge.isUp = false;
    await expect(readMerge()).rejects.toThrow("502");
    expect(filesBelow(folder)).toEqual(before);
  });
});

test("concurrent fetches each leave their own ref", async () => {
  const { folder, readMerge } = await warmCache();
  expect(await Promise.all([1, 2, 3, 4, 5, 6].map(() => readMerge()))).toEqual(Array(6).fill(MERGED));
  expect(filesBelow(join(folder, "refs"))).toHaveLength(2);
});

test.each(["renders cut short", "renders emptied"])("%s count as absent", async (name) => {
  const cache = scratch();
  const output = "kind: ConfigMap\n---\n".repeat(20);
  writeCached(cache, "key", output);
  expect(readCached(cache, "key")).toBe(output);
  DAMAGE[name](cache);
  expect(readCached(cache, "key")).toBeUndefined();
});

describe("cache clean-up", () => {
  test("removes only what is unused or abandoned", async () => {
    const { cache, folder, open, readMerge } = await warmCache();
    const unused = (await open("unused")).git.folder;
    age(join(unused, STAMP_FILE), 31);
    const [oldRef, newRef] = filesBelow(join(folder, "refs/seen"));
    age(oldRef, 15);
    const gone = [
      unused,
      oldRef,
      oldFile(join(folder, "refs/fetching/killed-0"), 1),
      oldFile(join(folder, "objects/pack/tmp_pack_killed"), 1),
      oldFile(join(cache, "renders/old"), 31),
      oldFile(join(cache, "downloads/content/old"), 31),
    ];
    const kept = [newRef, oldFile(join(cache, "renders/new"), 29), oldFile(join(cache, "not-ours"), 400)];
    await trimCache(cache, 2 ** 30, HOST);
    expect([...gone, ...kept].filter(existsSync)).toEqual(kept);
    expect(await readMerge()).toEqual(MERGED);
  });

  test("trims to the size by evicting the least recently used idle entries", async () => {
    const { cache, folder } = await warmCache();
    const renders = [3, 2, 1].map((days) => oldFile(join(cache, `renders/${days}`), days, 2 ** 20));
    expect((await trimCache(cache, 2.5 * 2 ** 20, HOST)).removed).toBe(1);
    expect(renders.map(existsSync)).toEqual([false, true, true]);
    await trimCache(cache, 0, HOST);
    expect([...renders, folder].filter(existsSync)).toEqual([folder]);
    age(join(folder, STAMP_FILE), 1);
    expect((await trimCache(cache, 0, HOST)).bytes).toBe(0);
    expect(existsSync(folder)).toBe(false);
  });

  test("removes only the old scratch folders", async () => {
    const parent = scratch();
    const folders = Object.entries({ "leadline-scratch-a": 1, "leadline-scratch-b": 0, other: 9 }).map(
      ([name, days]) => {
        const folder = dirname(oldFile(join(parent, name, "file"), days));
        age(folder, days);
        return folder;
      },
    );
    await removeAbandonedScratch(parent);
    expect(folders.map(existsSync)).toEqual([false, true, true]);
  });
});

test("a repository with endless renders leaves a slot to another", async () => {
  const slots = new SharedSlots(2);
  let started = 0;
  for (let index = 0; index < 100; index += 1) slots.getSlots("huge")(() => new Promise(() => started++));
  expect(await slots.getSlots("small")(async () => "done")).toBe("done");
  expect(started).toBe(2);
});
