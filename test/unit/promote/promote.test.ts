import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { WorkTree } from "../../../demo/work-tree.ts";
import { ForgeError } from "../../../src/forges/forge.ts";
import { promote } from "../../../src/promote/promote.ts";
import { findPromotion } from "../../../src/promote/record.ts";
import { Git } from "../../../src/sources/git.ts";
import { Repository } from "../../../src/sources/repository.ts";
import { scratch } from "../../support/scratch.ts";

const PROD = "web/versions/prod.yaml";
const request = {
  id: "abc",
  actor: "writer",
  thread: "https://git.example.com/1",
  service: "web",
  environment: "prod",
  approve: async () => {},
};
const writer = { canWrite: async () => true, isOrBelongsTo: async () => false };

/** Commits to a real repository, with compare-and-swap on its head. `before` and `after` run around the first commit. */
async function setUp({ files = {}, before = async (_clone) => {}, after = async () => {} }) {
  const clone = await WorkTree.create(join(scratch(), "repo"), "https://git.example.com/acme/gitops.git");
  await clone.commit({ "web/versions/dev.yaml": "tag: b\n", [PROD]: "tag: a\n", ...files });
  const repository = new Repository(new Git(clone.folder, process.env));
  onTestFinished(() => repository.close());
  let calls = 0;
  const committer = {
    repository: "acme/gitops",
    branch: "main",
    latest: async () => repository.snapshot(await repository.git.commitOf("main")),
    find: (head, id) => findPromotion(repository.git, head, id),
    async commit({ parent, files: [{ path, content }], message }) {
      if (++calls === 1) await before(clone);
      if (parent !== (await repository.git.commitOf("main"))) throw new ForgeError("conflict", "moved");
      const id = await clone.commit({ [path]: content }, message);
      if (calls === 1) await after();
      return id;
    },
  };
  return { clone, committer };
}

test("a writer who gets in between loses nothing", async () => {
  const { clone, committer } = await setUp({ before: (other) => other.commit({ [PROD]: "# Theirs.\ntag: a\n" }) });
  expect((await promote(request, writer, committer)).result).toBe("promoted");
  expect(await clone.git("show", `main:${PROD}`)).toBe('# Theirs.\ntag: "b"\n');
});

test("rights are checked again after a lost race", async () => {
  let allowed = true;
  const revoke = async (other) => {
    allowed = false;
    await other.commit({ "README.md": "" });
  };
  const { committer } = await setUp({ before: revoke });
  await expect(promote(request, { ...writer, canWrite: async () => allowed }, committer)).rejects.toThrow(
    "may not write",
  );
});

test("a commit whose answer was lost is found by its trailer, and not made again", async () => {
  const { clone, committer } = await setUp({ after: () => Promise.reject(new ForgeError("transient", "no answer")) });
  await expect(promote(request, writer, committer)).rejects.toThrow("no answer");
  const commit = (await clone.git("rev-parse", "main")).trim();
  await clone.commit({ [PROD]: "tag: a\n" }, "Roll back");
  expect(await promote(request, writer, committer)).toEqual({ result: "repeated", commit });
});

test("a forge that cannot say who may write gets no commit", async () => {
  const { clone, committer } = await setUp({});
  const unknown = { ...writer, canWrite: () => Promise.reject(new ForgeError("transient", "down")) };
  await expect(promote(request, unknown, committer)).rejects.toThrow("down");
  expect(await clone.git("rev-list", "--count", "main")).toBe("1\n");
});

test.each([
  ["is a link", { [PROD]: { link: "../prod.yaml" }, "web/prod.yaml": "replicas: 1\n" }],
  ["is not UTF-8", { [PROD]: Buffer.from("# caf\xe9\ntag: a\n", "latin1") }],
])("a destination that %s is left alone", async (cause, files) => {
  const { committer } = await setUp({ files });
  await expect(promote(request, writer, committer)).rejects.toThrow(cause);
});
