import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { leadline } from "../../support/leadline.ts";
import { scratch } from "../../support/scratch.ts";

test("damaged compiled code is not run, and is replaced", async () => {
  const folder = scratch();
  const explain = () => leadline(folder, ["explain", "crd-not-applied"], { LEADLINE_PROGRAMS_DIR: folder });
  const first = await explain();
  const path = join(folder, "compiled/explain");
  const damaged = readFileSync(path).fill(0xff, 1000, 200_000);
  writeFileSync(path, damaged);
  expect(await explain()).toEqual({ ...first, code: 0 });
  expect(readFileSync(path).equals(damaged)).toBe(false);
});

test("a folder that cannot be written to only slows the start", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "file"), "");
  const { code, output } = await leadline(folder, ["--version"], { LEADLINE_PROGRAMS_DIR: join(folder, "file") });
  expect([code, output]).toEqual([0, expect.stringMatching(/^\d+\.\d+\.\d+\n$/)]);
});
