import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { readSettings } from "../../../src/config/settings.ts";
import { getPackagePath } from "../../../src/lib/disk.ts";
import { startProcess, stopProcess } from "../../../src/lib/process/run.ts";
import { getHelmProgram } from "../../../src/review/render/programs.ts";
import { createRenderTools } from "../../../src/review/render/tools.ts";
import { waitFor } from "../../../testbed/waiting.ts";
import {
  CANARY,
  ENDLESS_TEMPLATE,
  listProcessesUsingFolder,
  NO_SANDBOX,
  outside,
  startRecorder,
} from "../../support/canary.ts";
import { testPrograms } from "../../support/programs.ts";
import { chart, configMap, repositoryWith, reviewChange, reviewRepository, yaml } from "../../support/review.ts";
import { sandboxed } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { kustomized } from "../../support/side-by-side.ts";
import { spyOn } from "../../support/spy-program.ts";

const sandboxWith = (env, onWarning = expect.unreachable) =>
  createRenderTools(readSettings({ ...process.env, ...env }), onWarning).sandbox;

/** Hands the program its input as it is, with none of the guards that come before the sandbox. */
async function runOn(folder, env, program, args) {
  const cwd = scratch();
  const options = { cwd, env: { HOME: cwd }, readable: [folder], timeoutMs: 60_000, memoryMiB: 2048 };
  const { stdout, stderr } = await sandboxWith(env).run(program, args, options);
  return `${stdout}${stderr}`;
}

describe("inside", () => {
  test("a renderer reads no other file and reaches no server", async (context) => {
    const [env, helm] = [await sandboxed(context), await testPrograms().find(getHelmProgram(4))];
    const [away, { url, requests }] = [await outside({ "a.yaml": `a: ${CANARY}\n` }), await startRecorder("{}")];
    const folder = await outside({
      ...chart("linked", { "templates/a.yaml": { link: `${away}/a.yaml` } }),
      ...chart("asking", { "values.schema.json": JSON.stringify({ $ref: `${url}/schema` }) }),
    });
    const render = (name, settings) => runOn(folder, settings, helm, ["template", join(folder, name)]);
    expect(await render("linked", env)).toContain("no such file");
    expect(await render("asking", env)).toContain("connection refused");
    expect(requests).toEqual([]);

    expect(await render("linked", NO_SANDBOX)).toContain(CANARY);
    await render("asking", NO_SANDBOX);
    expect(requests).toEqual(["/schema"]);
  });

  test("a program writes neither to its input, which other renders share, nor to the cache", async (context) => {
    const [env, input, cache] = [await sandboxed(context), scratch(), scratch()];
    const touch = { title: "touch", path: "/usr/bin/touch", versionArgs: ["--version"] };
    const args = [join(input, "a"), join(cache, "b")];
    expect(await runOn(input, env, touch, args)).toContain("Read-only file system");
    expect([input, cache].flatMap((folder) => readdirSync(folder))).toEqual([]);

    await runOn(input, NO_SANDBOX, touch, args);
    expect([input, cache].flatMap((folder) => readdirSync(folder))).toEqual(["a", "b"]);
  });

  test("charts, kustomizations, Go templates and their errors come out as they do outside", async (context) => {
    const env = await sandboxed(context);
    const hour = '{{ dateInZone "15" (toDate "2006 MST" "2020 UTC") "Asia/Tokyo" }}';
    const generators = [{ list: { elements: [{ name: "made" }] } }];
    const source = { repoURL: "https://git.example.com/other.git", path: "." };
    const template = { metadata: { name: "{{ .name }}" }, spec: { source, destination: { namespace: "a" } } };
    const { folder } = await repositoryWith(
      {},
      {
        ...chart("web", { "templates/a.yaml": configMap("a", { hour }) }),
        ...chart("bad", { "templates/a.yaml": "{{ nope }}" }),
        ...kustomized("built"),
        "argo/set.yaml": yaml({
          apiVersion: "argoproj.io/v1alpha1",
          kind: "ApplicationSet",
          metadata: { name: "set" },
          spec: { goTemplate: true, generators, template },
        }),
      },
    );
    const [inside, bare] = await Promise.all([env, NO_SANDBOX].map((env) => reviewRepository(folder, { env })));
    expect(inside.statuses).toMatchObject({ web: "added", bad: "failed", built: "added", made: "not-checked" });
    expect(inside.report).toEqual(bare.report);
  });

  test("a script in place of the program runs bare with a warning, unless a sandbox is required", async (context) => {
    const env = { ...(await sandboxed(context)), ...(await spyOn(getHelmProgram(4))).env };
    await expect(reviewChange({}, chart("web"), { env })).rejects.toThrow("not a script or launcher");
    const lenient = await reviewChange({}, chart("web"), { env: { ...env, LEADLINE_SANDBOX: "auto" } });
    expect(lenient.statuses).toEqual({ web: "added" });
  });
});

describe("where there is none", () => {
  test("the fallback depends on LEADLINE_SANDBOX", async () => {
    const [script, log] = ["bwrap", "log"].map((name) => join(scratch(), name));
    const refusal = "bwrap: No permissions to create a new namespace";
    writeFileSync(script, `#!/bin/sh\necho >> '${log}'; echo '${refusal}' >&2; exit 1`, { mode: 0o755 });
    const env = { LEADLINE_BWRAP: script, LEADLINE_SANDBOX: "auto" };
    const sandbox = sandboxWith(env);
    for (const _time of [1, 2])
      expect(await sandbox.getStatus()).toMatchObject({ mode: "none", reason: expect.stringContaining(refusal) });
    expect(readFileSync(log, "utf8")).toBe("\n");
    expect((await sandboxWith({ ...env, LEADLINE_BWRAP: "", PATH: "" }).getStatus()).reason).toContain("not found");

    const required = { ...env, LEADLINE_SANDBOX: " Require" };
    await expect(sandboxWith(required).getStatus()).rejects.toThrow(refusal);
    await expect(reviewChange({}, chart("web"), { env: required })).rejects.toThrow("requires a sandbox");
    expect(() => sandboxWith({ LEADLINE_SANDBOX: "yes" })).toThrow("one of auto, require, off");
  });

  test("a bot that renders forks requires one, unless the operator says otherwise", async () => {
    const env = { LEADLINE_BWRAP: "", PATH: "", LEADLINE_SANDBOX: "", LEADLINE_FORKS: "true" };
    await expect(sandboxWith(env).getStatus()).rejects.toThrow("by default with LEADLINE_FORKS");
    expect((await sandboxWith({ ...env, LEADLINE_SANDBOX: "auto" }).getStatus()).mode).toBe("none");
    expect((await sandboxWith({ ...env, LEADLINE_FORKS: "" }).getStatus()).mode).toBe("none");
  });
});

test.for(["in the sandbox", "without it"])("a `setpriv` like BusyBox's is done without, %s", async (mode, context) => {
  const settings = mode === "without it" ? NO_SANDBOX : await sandboxed(context);
  const folder = scratch();
  writeFileSync(join(folder, "setpriv"), "#!/bin/sh\necho 'setpriv: unrecognized option' >&2; exit 1", { mode: 0o755 });
  const env = { ...settings, PATH: `${folder}:${process.env.PATH}` };
  expect((await reviewChange({}, chart("web"), { env })).statuses).toEqual({ web: "added" });
});

test.for(["in the sandbox", "without it"])(
  "a renderer does not outlive a killed leadline, %s",
  async (mode, context) => {
    context.skip(process.platform !== "linux", "Only Linux ends a process with its parent.");
    const settings = mode === "without it" ? NO_SANDBOX : await sandboxed(context);
    const { folder } = await repositoryWith({}, chart("web", { "templates/a.yaml": ENDLESS_TEMPLATE }));
    const temporary = scratch();
    const env = { ...process.env, ...settings, TMPDIR: temporary, LEADLINE_CACHE_DIR: scratch() };
    const args = [getPackagePath("dist/src/cli/main.js"), "review", `--repo=${folder}`, "--base=main", "--offline"];
    const leadline = startProcess(process.execPath, args, { env });
    onTestFinished(() => stopProcess(leadline));
    await waitFor("Helm to start", () =>
      listProcessesUsingFolder(temporary).some((command) => /^\S*helm template/.test(command)),
    );
    leadline.kill("SIGKILL");
    await waitFor("Helm to end", () => listProcessesUsingFolder(temporary).length === 0);
  },
);
