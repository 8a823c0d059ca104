// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Flux's variables
import { expect, test } from "vitest";
import { fluxData, fluxKustomization, fluxSource, helmRelease } from "../../support/flux.ts";
import { deployment, reviewChange, yaml } from "../../support/review.ts";

const OVERLAY = { "apps/prod/kustomization.yaml": "resources: [../web.yaml]\n", "apps/web.yaml": deployment() };
const SCALE = { "apps/web.yaml": deployment("web", 2) };
const SCALED = "Deployment/web spec.replicas 1 -> 2";

test("a root with no sync object in git is followed through files outside its folder", async () => {
  const root = {
    "clusters/prod/kustomization.yaml": "resources: [../../sync/apps.yaml]\n",
    "sync/apps.yaml": fluxKustomization({ path: "./apps/prod" }),
  };
  const { changes, findings } = await reviewChange({ ...root, ...OVERLAY }, SCALE);
  expect([changes, findings]).toEqual([[`apps: ${SCALED}`], []]);
});

test.each([
  ["in a repository that uses Flux", { "clusters/prod/sync.yaml": fluxKustomization({ path: "./clusters/prod" }) }],
  ["that `releases` gives to Flux", { ".leadline.yaml": "releases: [{path: apps/prod, deployer: flux}]\n" }],
])("an overlay %s may list files outside its folder", async (_title, others) => {
  const { changes, findings } = await reviewChange({ ...others, ...OVERLAY }, SCALE);
  expect([changes, findings]).toEqual([[`apps/prod: ${SCALED}`], []]);
});

const chartSource = (url) => fluxSource("HelmRepository", "charts", { url });
const release = (size) => helmRelease({ values: { size } }, { sourceRef: { kind: "HelmRepository", name: "charts" } });
const FLEET = {
  "clusters/dev/sync.yaml": fluxKustomization({ path: "./apps/dev" }),
  "clusters/prod/sync.yaml": fluxKustomization({ path: "./apps/prod" }),
  "apps/dev/web.yaml": release(1),
  "apps/prod/web.yaml": release(1),
  "sources/charts.yaml": chartSource("https://charts.example.com"),
};

test("the releases of a cluster that the change cannot reach are not looked for", async () => {
  const { review, statuses } = await reviewChange(FLEET, { "apps/dev/web.yaml": release(2) });
  expect(statuses).toEqual({ apps: "changed", web: "not-checked" });
  expect(review.deployments.filter(({ name }) => name === "web")).toHaveLength(1);
  // Three folders, two Kustomizations and their releases, of which prod's is only counted.
  expect(review.targetCount).toBe(7);
});

test("a source that no Kustomization lists still affects the releases of every cluster", async () => {
  const { report } = await reviewChange(FLEET, { "sources/charts.yaml": chartSource("https://new.example.com") });
  expect(report.targets.filter(({ name }) => name === "web")).toHaveLength(2);
});

test("an unused patch for a HelmRelease is no release", async () => {
  const patch = (size) => ({
    "apps/web/test.yaml": yaml({
      apiVersion: "helm.toolkit.fluxcd.io/v2",
      kind: "HelmRelease",
      metadata: { name: "web" },
      spec: { values: { size } },
    }),
  });
  expect(Object.keys((await reviewChange(patch(1), patch(2))).statuses)).not.toContain("web");
});

test("a base's OpenAPI schema is added to the built-in one", async () => {
  const patch = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" } };
  const containers = [{ name: "app", workingDir: "/srv" }];
  const patches = [
    { target: { kind: "Deployment" }, patch: yaml({ ...patch, spec: { template: { spec: { containers } } } }) },
  ];
  const base = {
    "clusters/prod/sync.yaml": fluxKustomization({ path: "./apps/prod" }),
    "apps/base/kustomization.yaml": "resources: [web.yaml]\nopenapi: {path: schema.json}\n",
    "apps/base/schema.json": '{"definitions": {}}',
    "apps/base/web.yaml": deployment(),
    "apps/prod/kustomization.yaml": "resources: [../base]\n",
  };
  const { changes } = await reviewChange(base, {
    "apps/prod/kustomization.yaml": yaml({ resources: ["../base"], patches }),
  });
  expect(changes).toEqual(["apps: Deployment/web spec.template.spec.containers[name=app].workingDir (none) -> /srv"]);
});

test("a text that holds a short value from a Secret is hidden whole", async () => {
  const sync =
    fluxKustomization({ postBuild: { substituteFrom: [{ kind: "Secret", name: "vars" }] } }) +
    fluxData("Secret", "vars", { PIN: "q7z" });
  const { changes, printed } = await reviewChange(
    { "clusters/prod/sync.yaml": sync, "apps/web.yaml": deployment() },
    { "apps/web.yaml": deployment("web", 1, "nginx:door-${PIN}") },
  );
  expect(changes).toHaveLength(1);
  expect(printed).not.toContain("q7z");
});

test("ciphertext under a Secret's `data` need not be base64", async () => {
  const data = { token: "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]" };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "chat", namespace: "default" },
    data,
    sops: { mac: "x" },
  };
  const { findings } = await reviewChange(
    {
      "clusters/prod/sync.yaml": fluxKustomization({ decryption: { provider: "sops" } }),
      "apps/web.yaml": deployment(),
    },
    { "apps/chat.yaml": yaml(secret) },
  );
  expect(findings).toEqual([expect.stringMatching(/^warning not-checked apps/)]);
});
