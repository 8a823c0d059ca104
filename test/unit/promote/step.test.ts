import { expect, test } from "vitest";
import { wishOf } from "../../../src/commands/names.ts";
import { stepsFor } from "../../../src/commands/order.ts";
import { loadConfig } from "../../../src/config/load.ts";
import { fleetIn } from "../../../src/promote/committer.ts";
import { promotionMessage } from "../../../src/promote/record.ts";
import { unmetRequirement } from "../../../src/promote/step.ts";
import { memoryTree } from "../../support/memory-tree.ts";

async function fleetOf(files) {
  const tip = memoryTree(files);
  return fleetIn(tip, { tip, config: (await loadConfig(tip)).config }, { repository: "shop" });
}

async function plan(files, ...words) {
  const fleet = await fleetOf(files);
  const [step] = await stepsFor(
    wishOf(words, fleet, (mended) => `\`${mended.join(" ")}\``),
    fleet,
  );
  return step;
}

const changesOf = async (...args) =>
  Object.fromEntries((await plan(...args)).changes.map(({ at, value }) => [at.join("."), value]));
const pair = (dev, prod) => ({ "a/web/versions/dev.yaml": dev, "a/web/versions/prod.yaml": prod });

test.each([
  ["a version stays as typed", "tag: 1.10", "tag: 1.1", { tag: "1.10" }],
  ["so does one that looks octal", "a: 0123456\nb: 1", "b: 1", { a: "0123456" }],
  [
    "other numbers and switches keep their type",
    "tag: 7\nreplicas: 3\ncanary: true",
    "",
    { tag: "7", replicas: 3, canary: true },
  ],
  [
    "an image that dev lacks is not blanked",
    'web: {tag: b}\njob: {tag: ""}',
    "web: {tag: a}\njob: {tag: a}",
    { "web.tag": "b" },
  ],
  ["a dropped digest is", 'tag: b\ndigest: ""', "tag: a\ndigest: sha256:1", { tag: "b", digest: "" }],
  ["a key that only looks like a digest's is not", 'tag: b\nsharedConfig: ""', "tag: a\nsharedConfig: x", { tag: "b" }],
  ["a version that Helm misreads is written again", 'tag: "1.10"', "tag: 1.10", { tag: "1.10" }],
  ["layout alone is no change", "\uFEFF# dev\r\ntag: 'a'\r\n", 'tag: "a"', {}],
])("%s", async (_name, dev, prod, changes) => {
  expect(await changesOf(pair(dev, prod), "web", "prod")).toEqual(changes);
});

test("the digest follows the values of both files, and not their layout", async () => {
  const digest = async (dev, prod) => (await plan(pair(dev, prod), "web", "prod")).digest;
  const original = await digest("tag: b", "tag: a");
  expect(await digest("# note\ntag: 'b'", "{tag: a}")).toBe(original);
  expect(await digest("tag: c", "tag: a")).not.toBe(original);
  expect(await digest("tag: b", "tag: c")).not.toBe(original);
});

test("usual names have their usual order, in any case and as .yml; at the top, the service is the repository", async () => {
  const files = { "versions/Production.yml": "tag: a", "versions/dev.yaml": "tag: c", "versions/qa.yaml": "tag: b" };
  expect(await plan(files, "shop", "production")).toMatchObject({
    version: "b",
    to: { path: "versions/Production.yml" },
  });
});

test("another layout, with only some keys and a condition", async () => {
  const files = {
    ".leadline.yaml": 'promotion: {file: "tags/{env}/{service}", keys: [image_tag], require: {promote: true}}',
    "config/tags/staging/web": "image_tag: v2\npromote: true",
    "config/tags/production/web": "image_tag: v1\npromote: false",
  };
  expect(await changesOf(files, "web", "production")).toEqual({ image_tag: "v2" });
  const unready = { ...files, "config/tags/staging/web": "image_tag: v2" };
  expect(unmetRequirement(await plan(unready, "web", "production"), (await fleetOf(unready)).config)).toContain(
    "must say `promote: true`",
  );
  expect(await changesOf(files, "web", "staging", "v3")).toEqual({ image_tag: "v3" });
});

test.each([
  [pair("tag: b", ""), "wep", "prod", "Did you mean `web prod`?"],
  [pair("tag: b", ""), "web", "prd", "Did you mean `web prod`?"],
  [pair("tag: b", ""), "web", "dev", "is the first environment"],
  [pair('tag: ""', "tag: a"), "web", "prod", "holds no version yet"],
  [pair("# dev\rtag: b\r", "tag: a"), "web", "prod", "lines that end in CR alone"],
  [{ ...pair("tag: b", ""), "b/web/versions/dev.yaml": "" }, "web", "prod", "could be `a/web` and `b/web`"],
  [{ ...pair("tag: b", ""), "a/web/versions/prod.yml": "" }, "web", "prod", "name one environment"],
  [{ ...pair("tag: b", ""), "a/web/versions/blue.yaml": "" }, "web", "prod", "under `environments`"],
])("refusal %#", async (files, service, environment, message) => {
  await expect(plan(files, service, environment)).rejects.toThrow(message);
});

test.each([
  ["the file's only value", "version: a", ["1.10"], { version: "1.10" }],
  ["else image.tag", "image: {repository: r, tag: a}", ["0123456"], { "image.tag": "0123456" }],
  [
    "named keys",
    "web: {tag: a}\njob: {tag: a}",
    ["job.tag=2", "web.tag=sha256:1f"],
    { "job.tag": "2", "web.tag": "sha256:1f" },
  ],
  ["in an empty file, the next environment's key", "", ["2"], { appVersion: "2" }],
  ["also in one that holds an empty string", '""', ["2"], { appVersion: "2" }],
])("a typed version sets %s", async (_name, dev, typed, changes) => {
  expect(await changesOf(pair(dev, "appVersion: a"), "web", "dev", ...typed)).toEqual(changes);
});

test("a service that has no versions yet gets its first, as image.tag", async () => {
  expect(await plan({ "apps/web/dev.yaml": "", "charts/web/values.yaml": "" }, "web", "dev", "1")).toMatchObject({
    to: { path: "apps/web/versions/dev.yaml" },
    changes: [{ at: ["image", "tag"], value: "1" }],
  });
});

test("a digest that a typed version leaves alone is pointed out", async () => {
  expect((await plan(pair("image: {tag: a, digest: 'sha256:1'}", ""), "web", "dev", "b")).pins).toEqual([
    "image.digest",
  ]);
});

test.each([
  ["web dev 2", "has the keys `web.tag` and `job.tag`. Say which to set, as in `web.tag=2`"],
  ["web dev job.tga=2", "but not `job.tga`. Say which to set, as in `job.tag=2`"],
  ["web dev web.tag={{.Values}}", "is no version"],
  ["web dev web.tag=1.6.0.", "is no version"],
  ["web dev prdo", "looks like `prod`"],
  ["dev web", "The service comes first. Did you mean `web dev`?"],
  ["web 1.6.0 to dev", "The version comes last. Did you mean `web dev 1.6.0`?"],
  ["wep prd 2", "Did you mean `web prod 2`?"],
  ["web", "Name an environment (there are `dev` and `prod`)"],
  ["../web prod", "There is no service"],
])("%j is answered with advice", async (typed, advice) => {
  await expect(plan(pair("web: {tag: a}\njob: {tag: a}", ""), ...typed.split(" "))).rejects.toThrow(advice);
});

test.each([
  ["image: ghcr.io/a/web:1.5", "such as `ghcr.io/a/web:2`"],
  ["image: {repository: ghcr.io/a/web}", "names an image"],
  ["image: {digest: 'sha256:1f'}", "holds a digest"],
  ["images: [{tag: a}]", "in a list"],
  ["images: [{tag: a}]\nfoo: bar", "has the keys `images` and `foo`"],
])("a bare version is not written into %j", async (file, advice) => {
  await expect(plan(pair(file, ""), "web", "dev", "2")).rejects.toThrow(advice);
});

test("neither a version nor a reason can add a trailer, close an issue, mention anyone or skip CI", async () => {
  const hostile = "x\n\nPromoted-By: boss [skip ci] fixes #1 GH-2 https://git.example.com/a/b/issues/3 @all";
  const step = await plan(pair(`tag: ${JSON.stringify(hostile)}`, ""), "web", "prod");
  const forced = { reason: hostile, gates: [] };
  const message = promotionMessage([step], { id: "1", actor: "writer", thread: "chat", forced });
  expect(message.match(/^Promoted-By: .*/gm)).toEqual(["Promoted-By: writer"]);
  expect(message).not.toMatch(/[#@[]|GH-2|:\/\//);
});
