import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Unpacker } from "../../../src/charts/archive.ts";
import { readSettings } from "../../../src/config/settings.ts";
import { MAX_SUBCHARTS } from "../../../src/lib/limits.ts";
import { run } from "../../../src/lib/process/run.ts";
import { parseBounded } from "../../../src/lib/yaml/bounded.ts";
import { parseAll } from "../../../src/lib/yaml/parse.ts";
import { assembleChart } from "../../../src/review/render/helm/assemble.ts";
import { ParseCache, ParseMemory } from "../../../src/review/render/parse-cache.ts";
import { getHelmProgram } from "../../../src/review/render/programs.ts";
import { runRenderer } from "../../../src/review/render/run-renderer.ts";
import { SourceReader } from "../../../src/review/render/source-reader.ts";
import { createRenderTools } from "../../../src/review/render/tools.ts";
import { waitFor } from "../../../testbed/waiting.ts";
import { archive } from "../../support/archive.ts";
import { ENDLESS_TEMPLATE, listProcessesUsingFolder, NO_SANDBOX } from "../../support/canary.ts";
import { memoryTree } from "../../support/memory-tree.ts";
import {
  application,
  chart,
  configMap,
  repositoryWith,
  reviewChange,
  reviewRepository,
  yaml,
} from "../../support/review.ts";
import { sandboxed } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { kustomized, reviewSideBySide } from "../../support/side-by-side.ts";
import { spyOn } from "../../support/spy-program.ts";

const sound = { "sound/a.yaml": configMap("a") };

const running = (template) => ({ ...chart("web", { "templates/a.yaml": template }), ...sound });

test.for(["without a sandbox", "in the sandbox"])(
  "a runaway template costs only its own target, %s",
  async (mode, context) => {
    context.skip(process.platform !== "linux", "Processes are listed from /proc.");
    const env = { ...(mode === "in the sandbox" && (await sandboxed(context))), LEADLINE_RENDER_TIMEOUT: "1" };
    const release = `runaway-${process.pid}`;
    const change = { ...chart(release, { "templates/a.yaml": ENDLESS_TEMPLATE }), ...sound };
    const [{ statuses, report }] = await Promise.all([
      reviewChange({}, change, { env }),
      waitFor("Helm to start", () => listProcessesUsingFolder(release).length > 0),
    ]);
    expect(statuses).toEqual({ [release]: "not-checked", sound: "added" });
    expect(report.findings).toMatchObject([{ fix: expect.stringContaining("LEADLINE_RENDER_TIMEOUT") }]);
    await waitFor("Helm to end", () => listProcessesUsingFolder(release).length === 0);
  },
);

test("a deadline ends what the program has started too, which it would not without a group", async () => {
  const survives = async (ownGroup) => {
    const folder = scratch();
    const [go, mark] = ["go", "mark"].map((name) => join(folder, name));
    // The child waits for the word, which is given once the deadline has passed.
    const script = `(while [ -d '${folder}' -a ! -e '${go}' ]; do sleep 0.05; done; : > '${mark}') & echo $!; wait`;
    const { exceeded, stdout } = await run("/bin/sh", ["-c", script], { env: process.env, timeoutMs: 1000, ownGroup });
    expect([exceeded, Number(stdout) > 0]).toEqual(["time", true]);
    writeFileSync(go, "");
    await waitFor("the child to end", () => listProcessesUsingFolder(folder).length === 0);
    return existsSync(mark);
  };
  expect(await Promise.all([true, false].map(survives))).toEqual([false, true]);
});

test.for([
  [
    "LEADLINE_MAX_RENDER_MEMORY_MIB",
    "128",
    "{{ $l := list }}{{ range until 10 }}{{ $l = append $l (repeat 60000000 `x`) }}{{ end }}",
  ],
  ["LEADLINE_MAX_RENDER_OUTPUT_MIB", "1", "# {{ repeat 2000000 `x` }}"],
])("a render past %s costs only its own target", async ([name, value, template], { skip }) => {
  skip(name.includes("MEMORY") && process.platform !== "linux", "Memory is limited on Linux alone.");
  const { folder } = await repositoryWith({}, running(template));
  const cache = { LEADLINE_CACHE_DIR: scratch() };
  const { statuses, report } = await reviewRepository(folder, { env: { ...cache, [name]: value } });
  expect(statuses).toEqual({ web: "not-checked", sound: "added" });
  expect(report.findings).toMatchObject([
    { message: expect.stringContaining(`${value} MiB`), fix: expect.stringContaining(name) },
  ]);
  expect((await reviewRepository(folder, { env: cache })).statuses).toEqual({ web: "added", sound: "added" });
});

test("a renderer that is killed costs only its own target", async () => {
  const { env } = await spyOn(getHelmProgram(4), "kill -9 $$");
  const { statuses, report } = await reviewChange({}, running(""), { env });
  expect(statuses).toEqual({ web: "not-checked", sound: "added" });
  expect(report.findings[0].message).toContain("SIGKILL");
});

test("a review that has used up its time starts no more renders", async () => {
  const tools = createRenderTools(
    readSettings({ ...process.env, ...NO_SANDBOX, LEADLINE_REVIEW_TIMEOUT: "60" }),
    console.log,
  );
  const helm = await tools.programs.find(getHelmProgram(4));
  const after = (seconds) =>
    runRenderer(
      helm,
      { args: ["version"], folders: {}, home: scratch(), reviewStart: performance.now() - seconds * 1000 },
      tools,
    );
  await expect(after(61)).rejects.toThrow("used up its 60 seconds");
  expect((await after(0)).ok).toBe(true);
});

test("too many targets are refused", async () => {
  const applications = ["a", "b", "c"].map((name) => application(name, { path: "sound" }));
  const { folder } = await repositoryWith(sound, { "argo/all.yaml": applications.join("---\n") });
  const reviewAt = (limit) => reviewRepository(folder, { env: { LEADLINE_MAX_TARGETS: limit } });
  await expect(reviewAt("2")).rejects.toThrow(/number over 2, .*LEADLINE_MAX_TARGETS/);
  expect((await reviewAt("9")).statuses).toMatchObject({ c: "added" });
});

const nested = (depth, inner = "") => `${"[".repeat(depth)}${inner}${"]".repeat(depth)}`;

test("YAML may nest 200 deep, aliases included", () => {
  expect(parseAll(nested(200, "a"))).toHaveLength(1);
  for (const text of [
    nested(202),
    nested(100_000),
    `${"- ".repeat(100_000)}a`,
    `[&a ${nested(150)}, ${nested(150, "*a")}]`,
  ])
    expect(() => parseAll(text)).toThrow("nest over 200 deep");
});

test("a YAML document may have only so many tokens", () => {
  const errorsAt = (limit) => parseBounded("[a, b, c]", {}, undefined, limit).errors.map(({ message }) => message);
  expect([errorsAt(10), errorsAt(20)]).toEqual([["The document has over 10 words and signs"], []]);
});

test("deep nesting costs only its own target, wherever it lies", async () => {
  const deep = `${configMap("a")}deep: ${nested(2000)}\n`;
  const { statuses, report } = await reviewChange(
    {},
    {
      "plain/a.yaml": deep,
      "state/helmfile.yaml": `releases: ${nested(2000)}`,
      ...chart("printed", { "templates/a.yaml": deep }),
      ...chart("schema", { "values.schema.json": `{"a": ${nested(50_000)}}` }),
      ...kustomized("patched"),
      "patched/kustomization.yaml": yaml({
        resources: ["a.yaml"],
        patches: [{ patch: deep.replace(nested(2000), nested(300)) }],
      }),
      ...sound,
    },
  );
  expect(statuses).toEqual({
    plain: "failed",
    "state/helmfile.yaml": "failed",
    printed: "added",
    schema: "added",
    patched: "not-checked",
    sound: "added",
  });
  const told = report.findings.filter(({ message }) => /over 200 deep|were not checked against/.test(message));
  expect(told).toHaveLength(5);
});

test("alias bombs are refused wherever they lie", async () => {
  const levels = Array.from(
    { length: 7 },
    (_, level) => `a${level + 1}: &a${level + 1} [${Array(9).fill(`*a${level}`)}]`,
  );
  const bomb = `${configMap("a")}a0: &a0 x\n${levels.join("\n")}\n`;
  const { report } = await reviewSideBySide(kustomized, {
    resource: { "a.yaml": bomb },
    "unreadable-to-us": { "a.yaml": `note: "a\nb"\n${bomb}` },
    inline: { "kustomization.yaml": yaml({ resources: ["a.yaml"], patches: [{ patch: bomb }] }) },
    own: { "kustomization.yaml": bomb },
    loose: { "below/a.yaml": bomb },
  });
  expect(report.findings.map(({ rule, message }) => [rule, message])).toEqual(
    Array(5).fill(["render-failed", expect.stringContaining("over a million values")]),
  );
});

const padded = (bytes, name = "db") =>
  archive(chart(name, { "templates/deployment.yaml": "", pad: Buffer.alloc(bytes) }));

test("LEADLINE_MAX_ARCHIVE_MIB bounds an archive", async () => {
  const { folder } = await repositoryWith({}, chart("web", { "charts/db-1.0.0.tgz": padded(2 ** 20) }));
  const { report } = await reviewRepository(folder, { env: { LEADLINE_MAX_ARCHIVE_MIB: "1" } });
  expect(report.findings).toMatchObject([{ rule: "not-checked", message: expect.stringContaining("over 1 MiB") }]);
  expect((await reviewRepository(folder)).findings).toEqual([]);
});

test("distinct archives count towards one limit", async () => {
  const unpackAll = (nameOf) => {
    const unpacker = new Unpacker(1);
    return Promise.all(
      Array.from({ length: 25 }, (_, index) => unpacker.unpack(padded(1e6, nameOf(index)), { label: "a" })),
    );
  };
  await expect(unpackAll((index) => `db${index}`)).rejects.toThrow("over 20 MiB together");
  expect(await unpackAll(() => "db")).toHaveLength(25);
});

test("a second layer of gzip is not unpacked, even with tar's mark in its header", async () => {
  const inner = padded(2 * 2 ** 20);
  // The flag for a file name, which has room for the mark.
  const header = Buffer.concat([inner.subarray(0, 10), Buffer.from(`${"a".repeat(247)}ustar\0`)]).fill(8, 3, 4);
  const disguised = Buffer.concat([header, inner.subarray(10)]);
  expect(gunzipSync(disguised).length).toBeGreaterThan(2 ** 20);
  await expect(new Unpacker(1).unpack(gzipSync(disguised), { label: "a" })).rejects.toThrow("holds no tar archive");
});

test("dependencies that multiply are refused", async () => {
  const dependencies = ["a", "b"].map((alias) => ({ name: "db", alias, version: "1.0.0", repository: "file://../db" }));
  const folder = { tree: memoryTree({ ...chart("web", {}, { dependencies }), ...chart("db") }), path: "web" };
  const reader = new SourceReader(new ParseCache(new ParseMemory(), scratch(), "repository"));
  const assembleAfter = (charts) =>
    assembleChart(folder, {}, { unpacker: new Unpacker(1), reader }, 0, { charts, files: 0 });
  await expect(assembleAfter(MAX_SUBCHARTS - 2)).rejects.toThrow("over 5,000 subcharts");
  expect((await assembleAfter(MAX_SUBCHARTS - 3)).subcharts.has("b")).toBe(true);
});

test("charts that depend on each other end in a finding", async () => {
  const needing = (name) => ({ dependencies: [{ name, version: "1.0.0", repository: `file://../${name}` }] });
  const { report } = await reviewChange({}, { ...chart("a", {}, needing("b")), ...chart("b", {}, needing("a")) });
  expect(report.findings.map(({ message }) => message)).toEqual(Array(2).fill(expect.stringContaining("cycle")));
});
