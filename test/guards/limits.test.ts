import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { helmProgram } from "../../src/render/programs.ts";
import { chart, configMap, reviewChange, yaml } from "../support/review.ts";
import { scratch } from "../support/scratch.ts";
import { kustomized, reviewSideBySide } from "../support/side-by-side.ts";
import { spyOn } from "../support/spy-program.ts";

const sound = { "sound/a.yaml": configMap("a") };

test("a runaway template is stopped, leaves no process, and costs only its own target", async () => {
  const pidFile = join(scratch(), "pid");
  const helm = await spyOn(helmProgram(4), `echo $$ > '${pidFile}'`);
  const endless = "{{ $n := until 9999 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}";
  const change = { ...chart("web", { "templates/a.yaml": endless }), ...sound };
  const { statuses, report } = await reviewChange({}, change, { env: { ...helm.env, LEADLINE_RENDER_TIMEOUT: "1" } });
  expect(statuses).toEqual({ web: "not-checked", sound: "added" });
  expect(report.findings).toMatchObject([
    { severity: "warning", fix: expect.stringContaining("LEADLINE_RENDER_TIMEOUT") },
  ]);
  expect(() => process.kill(Number(readFileSync(pidFile, "utf8")), 0)).toThrow("ESRCH");
});

test.each([
  ["is killed", "kill -9 $$", "SIGKILL"],
  ["prints without end", "exec /bin/cat /dev/zero", "64 MiB"],
])("a renderer that %s costs only its own target", async (_name, command, cause) => {
  const { env } = await spyOn(helmProgram(4), command);
  const { statuses, report } = await reviewChange({}, { ...chart("web"), ...sound }, { env });
  expect(statuses).toEqual({ web: "not-checked", sound: "added" });
  expect(report.findings[0].message).toContain(cause);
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

test("an archive that unpacks to over 100 MiB is refused", async () => {
  const bomb = Buffer.concat(Array(101).fill(gzipSync(Buffer.alloc(2 ** 20))));
  const { report } = await reviewChange({}, chart("web", { "charts/db-1.0.0.tgz": bomb }));
  expect(report.findings).toMatchObject([{ rule: "not-checked", message: expect.stringContaining("100 MiB") }]);
});

test("charts that depend on each other end in a finding", async () => {
  const needing = (name) => ({ dependencies: [{ name, version: "1.0.0", repository: `file://../${name}` }] });
  const { report } = await reviewChange({}, { ...chart("a", {}, needing("b")), ...chart("b", {}, needing("a")) });
  expect(report.findings.map(({ message }) => message)).toEqual(Array(2).fill(expect.stringContaining("cycle")));
});
