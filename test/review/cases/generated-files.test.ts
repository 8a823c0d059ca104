import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { run } from "../../../src/lib/process/run.ts";
import { parseAll } from "../../../src/lib/yaml/parse.ts";
import { formatYaml } from "../../../src/lib/yaml/print.ts";
import { getHelmProgram, KUSTOMIZE } from "../../../src/review/render/programs.ts";
import { testPrograms } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";

const LOOKALIKES = ["0X1F", "0o7", "1_0e1", "-_1", "<<", "2024-1-2", "12:30", "oFF", "Null", ".inf", "=", "---", "- a"];
const text = fc.oneof(
  fc.constantFrom(...LOOKALIKES),
  fc.string({ unit: fc.constantFrom(..."019_.-+eExXobyn:<~ "), maxLength: 5 }),
  fc.string({ unit: fc.constantFrom(...`a \n\t\r#:-'"\\|>{[,&*!%é😀\u0085\u00a0\u2028\ufeff\u007f`), maxLength: 8 }),
  fc.string(),
);
const TEXTS = fc.sample(text, { numRuns: 3000, seed: 1 });

async function runOn(spec, files, args) {
  const folder = scratch();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), String(content));
  }
  const { path } = await testPrograms().find(spec);
  return run(path, args, { cwd: folder, env: { HOME: scratch(), ...spec.tuning }, timeoutMs: 60_000 });
}

const renderValues = (spec, values, template) =>
  runOn(
    spec,
    {
      "Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n",
      "values.yaml": formatYaml(values),
      "templates/a.yaml": template,
    },
    ["template", "a", "."],
  );

test.each([3, 4])("Helm %i reads generated values as they were meant", async (major) => {
  const keys = TEXTS.map((key) => ({ [key]: key }));
  const values = { texts: TEXTS, keys, others: [1, -2.5, 1e21, 1e-7, true, {}, []], last: "a\nb\n\n" };
  const { stdout, stderr } = await renderValues(getHelmProgram(major), values, "read: {{ toJson .Values | b64enc }}");
  expect(stderr).toBe("");
  expect(JSON.parse(Buffer.from(/^read: (.*)/m.exec(String(stdout))[1], "base64").toString())).toEqual(values);
  expect(parseAll(formatYaml(values))).toEqual([values]);
});

test("Kustomize reads a generated kustomization as it was meant", async () => {
  // Kustomize itself strips quotes from a literal, and does not keep these two characters.
  const texts = TEXTS.filter((one) => !/^["']|[\u007f\u0085]/.test(one));
  const kustomization = { secretGenerator: [{ name: "a", literals: texts.map((one, index) => `k${index}=${one}`) }] };
  const { stdout, stderr } = await runOn(KUSTOMIZE, { "kustomization.yaml": formatYaml(kustomization) }, ["build"]);
  expect(stderr).toBe("");
  const [{ data }] = parseAll(String(stdout));
  expect(texts.map((_one, index) => Buffer.from(data[`k${index}`], "base64").toString())).toEqual(texts);
});

test("a whole number past 2^53 keeps its digits, and a string of them its quotes", () => {
  const value = { number: 9007199254740993n, text: "9007199254740993" };
  expect(parseAll(formatYaml(value))).toEqual([value]);
});

test.each([3, 4])("the variables that speed Helm %i up change neither a render nor an error", async (major) => {
  const tuned = getHelmProgram(major);
  for (const template of [
    'a: {{ printf "%.1f" 1234.5 }} {{ dateInZone "Monday" 0 "UTC" }}',
    "{{ .Values.a.b }}",
    "a: [",
  ]) {
    const plain = await renderValues({ ...tuned, tuning: {} }, {}, template);
    expect(`${plain.stdout}${plain.stderr}`).toMatch(/Thursday|^Error/);
    expect(await renderValues(tuned, {}, template)).toEqual(plain);
  }
});
