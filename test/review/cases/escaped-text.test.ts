import { describe, expect, test } from "vitest";
import { application, chart, configMap, reviewChange, yaml } from "../../support/review.ts";

/** The ways in which people and programs put a text between double quotes. */
const QUOTINGS = {
  JSON: (text) => JSON.stringify(text),
  "numeric escapes": (text) => JSON.stringify(text).replaceAll('\\"', "\\u0022").replaceAll("\\n", "\\x0a"),
  "folded lines": (text) => JSON.stringify(text).replaceAll(" ", "\\\n  \\ "),
  "folded lines and CRLF": (text) => JSON.stringify(text).replaceAll(" ", "\\\r\n  \\ "),
};

const asBlock = (text) => `|-\n${text.replace(/^/gm, "  ")}`;
const rawChart = (extra) =>
  chart("charts/raw", {
    "templates/deployment.yaml": "{{ tpl .Values.extra . }}\n",
    "values.yaml": `extra: ${extra}\n`,
  });

describe.each(Object.entries(QUOTINGS))("a template in a value, quoted with %s", (_name, quote) => {
  test("is seen to ask about an API, as it is in a block", async () => {
    const template = (word) =>
      `{{ if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}\n${configMap("a", { word })}{{ end }}`;
    const findMessages = async (write) => {
      const { report } = await reviewChange(rawChart(write(template("old"))), rawChart(write(template("new"))));
      return report.findings.filter(({ rule }) => rule === "capability-dependent").map(({ message }) => message);
    };
    const expected = await findMessages(asBlock);
    expect(expected).toEqual([expect.stringContaining("monitoring.coreos.com/v1")]);
    expect(await findMessages(quote)).toEqual(expected);
  });

  test("is seen to declare an Application", async () => {
    const child = application("child", { path: "charts/web", helm: { valueFiles: ["/settings/child.yaml"] } });
    const base = {
      ...chart("charts/web"),
      ...rawChart(quote(child)),
      "settings/child.yaml": yaml({ replicas: 1 }),
      "root.yaml": application("root", { path: "charts/raw" }),
    };
    const { statuses } = await reviewChange(base, { "settings/child.yaml": yaml({ replicas: 5 }) });
    expect(statuses).toEqual({ child: "changed" });
  });
});

test.each([
  '{{ printf "\\"%s%s" (uuidv4) "\\"" }}',
  '{{ printf `"%s%s` (uuidv4) `"` }}',
  "{{ cat `a{{` (uuidv4) `b` }}",
  '{{ printf "a}}%s" (uuidv4) }}',
  '{{ "a{{ b }} {{ c }}" | replace "a" (uuidv4) | quote }}',
])("a quote or a brace inside a string does not hide the random value in %s", async (key) => {
  const base = chart("web", { "templates/deployment.yaml": configMap("a", { key }) });
  expect((await reviewChange(base, { "web/README.md": "Words" })).statuses).toEqual({ web: "unchanged" });
});

test("an Application whose kind is an alias is seen", async () => {
  const child = application("child", { path: "charts/web" })
    .replace("kind: Application\n", "")
    .replace("metadata:\n", "metadata:\n  labels: {type: &type Application}\n");
  const base = { ...chart("charts/web"), "apps/child.yaml": `${child}kind: *type\n` };
  const { statuses } = await reviewChange(base, { "charts/web/values.yaml": "replicas: 5\n" });
  expect(statuses).toEqual({ child: "changed" });
});
