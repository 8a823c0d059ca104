// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Flux's variables
import { expect, test } from "vitest";
import { fluxCluster, fluxData, fluxKustomization, fluxSource, helmRelease } from "../../support/flux.ts";
import { chart, deployment, reviewChange, yaml } from "../../support/review.ts";

const release = (name, spec = {}) =>
  yaml({
    apiVersion: "helm.toolkit.fluxcd.io/v2",
    kind: "HelmRelease",
    metadata: { name, namespace: "flux-system" },
    spec: { interval: "1m", chartRef: { kind: "OCIRepository", name: "chart" }, ...spec },
  });
const source = (tag) =>
  fluxSource("OCIRepository", "chart", { interval: "1m", url: "oci://registry.example.com/chart", ref: { tag } });

/** One cluster with a Kustomization for each folder. */
function cluster(files, specs = {}) {
  const folders = [...new Set(Object.keys(files).map((path) => path.split("/")[0]))];
  const syncs = folders.map((name) => fluxKustomization({ path: `./${name}`, ...specs[name] }, name));
  return { ...fluxCluster(syncs.join("")), ...files };
}

const listed = ({ review }) =>
  review.deployments.filter(({ declaredAs }) => declaredAs?.kind === "HelmRelease").map(({ name }) => name);
const affected = ({ report }) => report.targets.map(({ name }) => name).sort();
const BASE = { "sources/chart.yaml": source("1.0.0"), "a/a.yaml": release("one"), "b/b.yaml": release("two") };

test("only the Kustomization that a change touches is built, and the others' releases are still counted", async () => {
  const found = await reviewChange(cluster(BASE), { "a/a.yaml": release("one", { values: { size: 2 } }) });
  expect(listed(found)).toEqual(["one"]);
  const everything = await reviewChange(cluster(BASE), { "sources/chart.yaml": source("1.1.0") });
  expect(listed(everything)).toEqual(["one", "two"]);
  expect(found.review.targetCount).toBe(everything.review.targetCount);
});

test.each([
  ["by its name", "shared", {}],
  ["by a variable", "${VALUES}", { b: { postBuild: { substitute: { VALUES: "shared" } } } }],
])(
  "a release is affected by values that another Kustomization generates, and that it names %s",
  async (_how, name, specs) => {
    const generator = {
      name: "shared",
      namespace: "flux-system",
      files: ["values.yaml"],
      options: { disableNameSuffixHash: true },
    };
    const files = {
      ...BASE,
      "b/b.yaml": release("two", { valuesFrom: [{ kind: "ConfigMap", name }] }),
      "values/kustomization.yaml": yaml({ configMapGenerator: [generator] }),
      "values/values.yaml": "size: 1\n",
    };
    const found = await reviewChange(cluster(files, specs), { "values/values.yaml": "size: 2\n" });
    expect(affected(found)).toEqual(["two", "values"]);
  },
);

test("an object is found under a name that Kustomize computes", async () => {
  const files = {
    ...BASE,
    "b/b.yaml": release("two", { valuesFrom: [{ kind: "ConfigMap", name: "team-values" }] }),
    "values/kustomization.yaml": "namePrefix: team-\nresources: [map.yaml]\n",
    "values/map.yaml": fluxData("ConfigMap", "values", { "values.yaml": "size: 1" }),
  };
  const change = { "values/map.yaml": fluxData("ConfigMap", "values", { "values.yaml": "size: 2" }) };
  expect((await reviewChange(cluster(files), change)).text).toContain("+ size: 2");
});

test("a rule sees a release that the change cannot reach: one that depends on a removed release", async () => {
  const files = {
    ...BASE,
    "a/other.yaml": release("three"),
    "b/b.yaml": release("two", { dependsOn: [{ name: "one" }] }),
  };
  const { findings } = await reviewChange(cluster(files), { "a/a.yaml": null });
  expect(findings.join()).toContain("dependency-unmet");
});

test("a rule sees a release that the change cannot reach: one that creates a namespace", async () => {
  const inShop = { "web/web.yaml": deployment().replace("metadata:\n", "metadata:\n  namespace: shop\n") };
  const review = async (spec) => {
    const files = { ...BASE, "b/b.yaml": release("two", spec), "web/map.yaml": fluxData("ConfigMap", "map", {}) };
    return (await reviewChange(cluster(files), inShop)).findings.join();
  };
  expect(await review({})).toContain("namespace-missing");
  expect(await review({ targetNamespace: "shop", install: { createNamespace: true } })).not.toContain(
    "namespace-missing",
  );
});

test("a release is affected by the object that its values are copied from", async () => {
  const annotations = { "fluxcd.controlplane.io/copyFrom": "flux-system/shared" };
  const shared = (size) => ({
    "values/shared.yaml": fluxData("ConfigMap", "shared", { "values.yaml": `size: ${size}` }),
  });
  const files = {
    ...BASE,
    ...shared(1),
    "b/b.yaml": release("two", { valuesFrom: [{ kind: "ConfigMap", name: "own" }] }),
    "copies/own.yaml": fluxData(
      "ConfigMap",
      "own",
      {},
      { metadata: { name: "own", namespace: "flux-system", annotations } },
    ),
  };
  expect(affected(await reviewChange(cluster(files), shared(2)))).toContain("two");
});

test("a release fails when the repository's only chart, which it uses, is deleted", async () => {
  const gone = Object.fromEntries(Object.keys(chart()).map((path) => [path, null]));
  const { findings } = await reviewChange({ ...cluster({ "a/a.yaml": helmRelease() }), ...chart() }, gone);
  expect(findings.join()).toContain("error render-failed web");
});

test("a release is affected by a chart that `chartRepositories` finds in this repository", async () => {
  const files = cluster({
    "sources/charts.yaml": fluxSource("HelmRepository", "charts", { url: "https://charts.example.com" }),
    "a/a.yaml": helmRelease(
      { values: { tag: "2" } },
      { chart: "web", sourceRef: { kind: "HelmRepository", name: "charts" } },
    ),
  });
  const settings = { ".leadline.yaml": 'chartRepositories: {"https://charts.example.com": charts}\n' };
  const change = { "charts/web/templates/check.yaml": '{{ if eq .Values.tag "2" }}{{ fail "no" }}{{ end }}' };
  expect((await reviewChange({ ...files, ...settings, ...chart() }, change)).findings.join()).toContain(
    "error render-failed web",
  );
});

test("a value that an unreached release takes from a Secret is hidden in the change", async () => {
  const account = (note) => ({
    "web/account.yaml": yaml({
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { name: "web", namespace: "flux-system", annotations: { note } },
    }),
  });
  const files = {
    ...BASE,
    ...account("none"),
    "b/b.yaml": release("two", { valuesFrom: [{ kind: "Secret", name: "private" }] }),
    "secrets/private.yaml": fluxData("Secret", "private", { "values.yaml": "phrase: correcthorsebattery" }),
  };
  const { printed } = await reviewChange(cluster(files), account("correcthorsebattery"));
  expect(printed).toContain("ServiceAccount/web");
  expect(printed).not.toContain("correcthorsebattery");
});

test.each([
  ["only other objects", fluxData("ConfigMap", "extra", {}), ["one"]],
  ["a release", release("remote"), ["one", "remote", "two"]],
  ["a Kustomization", fluxKustomization({ path: "./inner" }, "inner"), ["one", "two"]],
])(
  "a Kustomization whose remote base has %s is built only if that may declare a target",
  async (_what, text, names) => {
    const url = "https://git.example.com/acme/bases.git";
    const files = { ...BASE, "b/kustomization.yaml": yaml({ resources: ["b.yaml", `${url}//base?ref=v1`] }) };
    const v1 = { "base/kustomization.yaml": "resources: [all.yaml]\n", "base/all.yaml": text };
    const change = { "a/a.yaml": release("one", { values: { size: 2 } }) };
    expect(listed(await reviewChange(cluster(files), change, { repositories: { [url]: { v1 } } })).sort()).toEqual(
      names,
    );
  },
);

test("a release is affected by the values that a remote component gives it", async () => {
  const url = "https://git.example.com/acme/bases.git";
  const patch = yaml([{ op: "add", path: "/spec/valuesFrom", value: [{ kind: "ConfigMap", name: "shared" }] }]);
  const component = { apiVersion: "kustomize.config.k8s.io/v1alpha1", kind: "Component" };
  const v1 = { "values/kustomization.yaml": yaml({ ...component, patches: [{ target: { name: "two" }, patch }] }) };
  const shared = (size) => ({ "values/map.yaml": fluxData("ConfigMap", "shared", { "values.yaml": `size: ${size}` }) });
  const holder = yaml({ resources: ["b.yaml"], components: [`${url}//values?ref=v1`] });
  const files = cluster({ ...BASE, ...shared(1), "b/kustomization.yaml": holder });
  expect(affected(await reviewChange(files, shared(2), { repositories: { [url]: { v1 } } }))).toContain("two");
});
