import { expect, test } from "vitest";
import { loadConfig } from "../../../src/config/load.ts";
import { commitMessage } from "../../../src/promote/record.ts";
import { planStep } from "../../../src/promote/step.ts";
import { findServices, serviceNamed } from "../../../src/versions/services.ts";
import { memoryTree } from "../../support/memory-tree.ts";

async function plan(files, service, environment) {
  const tree = memoryTree(files);
  const { config } = await loadConfig(tree);
  return planStep(serviceNamed(findServices(tree, config, "shop"), service), environment, config);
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
  await expect(plan({ ...files, "config/tags/staging/web": "image_tag: v2" }, "web", "production")).rejects.toThrow(
    "must say `promote: true`",
  );
});

test.each([
  [pair("tag: b", ""), "wep", "prod", "Did you mean `web`?"],
  [pair("tag: b", ""), "web", "prd", "Did you mean `prod`?"],
  [pair("tag: b", ""), "web", "dev", "is the first environment"],
  [pair('tag: ""', "tag: a"), "web", "prod", "holds no version yet"],
  [pair("# dev\rtag: b\r", "tag: a"), "web", "prod", "lines that end in CR alone"],
  [{ ...pair("tag: b", ""), "b/web/versions/dev.yaml": "" }, "web", "prod", "could be `a/web` and `b/web`"],
  [{ ...pair("tag: b", ""), "a/web/versions/prod.yml": "" }, "web", "prod", "name one environment"],
  [{ ...pair("tag: b", ""), "a/web/versions/blue.yaml": "" }, "web", "prod", "under `environments`"],
])("refusal %#", async (files, service, environment, message) => {
  await expect(plan(files, service, environment)).rejects.toThrow(message);
});

test("a version cannot add a trailer, close an issue, mention anyone or skip CI", async () => {
  const step = await plan(pair('tag: "x\\n\\nPromoted-By: boss [skip ci] fixes #1 @all"', ""), "web", "prod");
  const message = commitMessage(step, { id: "1", actor: "writer", thread: "https://git.example.com/1" });
  expect(message.match(/^Promoted-By: .*/gm)).toEqual(["Promoted-By: writer"]);
  expect(message).not.toMatch(/[#@[]/);
});
