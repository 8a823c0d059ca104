import { expect, test } from "vitest";
import { getHelmProgram } from "../../../src/review/render/programs.ts";
import { chart, configMap, reviewChange } from "../../support/review.ts";
import { spyOn } from "../../support/spy-program.ts";

test("only real edits show beside values that differ between two renders", async () => {
  const files = (word, fixed) => ({
    "templates/a.yaml": configMap("a", {
      random: "{{ randAlphaNum 16 | quote }}",
      clock: "{{ now | unixEpoch | quote }}",
      script: `run --${word} --id {{ uuidv4 }}`,
      fixed,
    }),
    "templates/b.yaml": configMap("b-{{ randAlpha 12 | lower }}", { word }),
  });
  const { report } = await reviewChange(
    chart("web", files("old", "a")),
    chart("web", files("new", "x{{ randAlpha 9 }}")),
  );
  const paths = report.targets[0].changes.map(({ action, fields }) => [action, ...fields.map(({ path }) => path)]);
  expect(paths).toEqual([
    ["changed", "data.script", "data.fixed"],
    ["changed", "data.word"],
  ]);
});

test.each(["{{ print (uuidv4) }}", "{{ 16 | randAlpha}}", "{{ tpl .Values.text . }}"])(
  "%s is no change",
  async (action) => {
    const values = 'text: "{{ uuidv4 }}"\n';
    const base = chart("web", {
      "templates/deployment.yaml": configMap("a", { key: action }),
      "values.yaml": action.includes("tpl") ? values : "",
    });
    expect((await reviewChange(base, { "web/README.md": "Words" })).statuses).toEqual({ web: "unchanged" });
  },
);

test.each([
  ["changes nothing", "", 5],
  ["adds a random value", "{{ randAlpha 9 }}", 7],
])(
  "where an undeclared API %s, head is tested for random values only if it differs",
  async (_title, added, renders) => {
    const { env, calls } = await spyOn(getHelmProgram(undefined));
    const files = (word) => ({
      "templates/a.yaml": configMap("a", {
        word,
        unused: "x{{ if false }}{{ uuidv4 }}{{ end }}",
        watched: `x{{ if .Capabilities.APIVersions.Has "example.com/v1" }}${added}{{ end }}`,
      }),
    });
    const { report } = await reviewChange(chart("web", files("old")), chart("web", files("new")), { env });
    expect(report.targets[0].changes.flatMap(({ fields }) => fields.map(({ path }) => path))).toEqual(["data.word"]);
    expect(report.findings).toEqual([]);
    expect(calls()).toHaveLength(renders);
  },
);
