import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getHelmProgram, KUSTOMIZE } from "../../../src/review/render/programs.ts";
import { CANARY, marker, outside, runUnguarded } from "../../support/canary.ts";
import { testPrograms } from "../../support/programs.ts";
import {
  application,
  chart,
  configMap,
  repositoryWith,
  reviewChange,
  reviewRepository,
  yaml,
} from "../../support/review.ts";
import { scratch } from "../../support/scratch.ts";
import { spyOn } from "../../support/spy-program.ts";

async function executable(script) {
  const path = join(await outside({ run: script }), "run");
  chmodSync(path, 0o755);
  return path;
}

test("a Kustomize plugin is reported instead of run", async () => {
  const { script, wasRun } = marker();
  const annotations = { "config.kubernetes.io/function": yaml({ exec: { path: await executable(script) } }) };
  const generating = (folder, generator) => ({
    [`${folder}/kustomization.yaml`]: "generators: [a.yaml]\n",
    [`${folder}/a.yaml`]: yaml(generator),
  });
  const tree = await repositoryWith(
    {},
    {
      ...generating("exec", { apiVersion: "example.com/v1", kind: "Maker", metadata: { name: "a", annotations } }),
      ...generating("helm", {
        apiVersion: "builtin",
        kind: "HelmChartInflationGenerator",
        metadata: { name: "a" },
        name: "a",
      }),
    },
  );
  const { statuses } = await reviewRepository(tree.folder);
  expect(wasRun()).toBe(false);
  expect(statuses).toEqual({ exec: "not-checked", helm: "not-checked" });

  await runUnguarded(KUSTOMIZE, tree.folder, ["build", "--enable-alpha-plugins", "--enable-exec", "exec"]);
  expect(wasRun()).toBe(true);
});

test("no name, namespace, path or revision becomes an option or a command", async () => {
  const { script, wasRun } = marker();
  const program = await executable(script);
  const option = `--post-renderer=${program}`;
  const odd = "-a,b; c.yaml";
  const tree = await repositoryWith(
    { ".leadline.yaml": "helmVersion: 3\n" },
    {
      ...chart("-web", { [odd]: "replicas: 7\n" }, { name: "web" }),
      "argo/all.yaml": [
        application("release", { path: "-web", helm: { releaseName: option } }),
        application("namespace", { path: "-web" }, { destination: { namespace: `a ${option}` } }),
        application("values", { path: "-web", helm: { valueFiles: [odd] } }),
        application("revision", { path: "-web", targetRevision: `--upload-pack=${program}` }),
        application("address", { path: ".", repoURL: `--upload-pack=${program}` }),
        application("helper", { path: ".", repoURL: `ext::${program}` }),
      ].join("---\n"),
    },
  );
  const { statuses, report } = await reviewRepository(tree.folder, { offline: false });
  expect(wasRun()).toBe(false);
  expect(statuses).toMatchObject({
    release: "failed",
    revision: "not-checked",
    address: "not-checked",
    helper: "not-checked",
  });
  expect(report.targets.find(({ name }) => name === "values").changes[0].object.spec.replicas).toBe(7);

  await runUnguarded(getHelmProgram(3), tree.folder, ["template", option, "./-web"]);
  expect(wasRun()).toBe(true);
});

test("a value that no command line can carry costs only its own target", async () => {
  const given = (name, value) => application(name, { path: "web", helm: { parameters: [{ name: "tag", value }] } });
  const all = [given("nul", "a\0b"), given("long", "a".repeat(200_000)), given("sound", "a --debug")];
  const { statuses, printed } = await reviewChange(chart("web"), { "argo/all.yaml": all.join("---\n") });
  expect(statuses).toMatchObject({ nul: "not-checked", long: "not-checked", sound: "added" });
  for (const words of ["NUL character", "too long for Helm", "nginx:a --debug"]) expect(printed).toContain(words);
});

test("a kustomization's releaseName becomes no option of Helm's", async () => {
  const { script, wasRun } = marker();
  const helmCharts = [{ name: "web", releaseName: `--post-renderer=${await executable(script)}` }];
  const tree = await repositoryWith(
    { ".leadline.yaml": "helmVersion: 3\n" },
    { "k/kustomization.yaml": yaml({ helmCharts }), ...chart("k/charts/web") },
  );
  expect((await reviewRepository(tree.folder)).statuses.k).toBe("failed");
  expect(wasRun()).toBe(false);

  const helm = `--helm-command=${(await testPrograms().find(getHelmProgram(3))).path}`;
  await runUnguarded(KUSTOMIZE, tree.folder, ["build", "--enable-helm", helm, "k"]);
  expect(wasRun()).toBe(true);
});

test.each([
  ["Helm", getHelmProgram(4), chart("web"), ["LC_MESSAGES"]],
  ["Kustomize", KUSTOMIZE, { "kustomization.yaml": "resources: [a.yaml]\n", "a.yaml": configMap("a") }, []],
])("%s is started with no way to reach our environment", async (_name, program, files, tuning) => {
  const seen = join(scratch(), "seen");
  const spy = await spyOn(program, `{ /usr/bin/env; /bin/ls -A "$HOME"; } > '${seen}'`);
  await reviewChange({}, files, { env: { ...spy.env, LEADLINE_GITLAB_TOKEN: CANARY, KUBECONFIG: CANARY } });
  const setByTheShell = /^(PWD|SHLVL|_)=/;
  const lines = readFileSync(seen, "utf8").trimEnd().split("\n");
  const names = lines.filter((line) => !setByTheShell.test(line)).map((line) => line.split("=")[0]);
  expect(names.sort()).toEqual(["GOGC", "GOMAXPROCS", "GOMEMLIMIT", "HOME", ...tuning, "MALLOC_ARENA_MAX"]);
  expect(spy.calls()).toEqual([
    expect.not.stringMatching(/--(enable|debug|validate|dependency|post-render|load-restrictor)/),
  ]);
});
