import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Spawner } from "../../../src/lib/process/spawner.ts";
import { waitFor } from "../../../testbed/waiting.ts";
import { scratch } from "../../support/scratch.ts";

const OPTIONS = { env: { A: "1" }, timeoutMs: 60_000 };
const findParent = async (spawner) => Number((await spawner.run("/bin/sh", ["-c", "echo $PPID"], OPTIONS)).stdout);

async function createBusySpawner() {
  const spawner = new Spawner(process.env);
  expect(await findParent(spawner)).toBe(process.pid);
  for (let run = 0; run < 50; run += 1) await spawner.run("/bin/true", [], OPTIONS);
  expect(await findParent(spawner)).not.toBe(process.pid);
  return spawner;
}

test("a program that the helper starts has the same variables, arguments, limits and errors", async () => {
  const spawner = await createBusySpawner();
  expect(await spawner.run("/usr/bin/env", [], OPTIONS)).toMatchObject({ code: 0, stdout: Buffer.from("A=1\n") });
  expect(String((await spawner.run("/bin/echo", ["$A;", "`a` *"], OPTIONS)).stdout)).toBe("$A; `a` *\n");
  expect(await spawner.run("/bin/sleep", ["60"], { ...OPTIONS, timeoutMs: 10 })).toMatchObject({ exceeded: "time" });
  await expect(spawner.run(join(scratch(), "absent"), [], OPTIONS)).rejects.toThrow("Check that it is installed");
});

test("if the helper is killed, its runs fail and the next gets a new one", async () => {
  const spawner = await createBusySpawner();
  const helper = await findParent(spawner);
  const running = spawner.run("/bin/sleep", ["1"], OPTIONS);
  process.kill(helper, "SIGKILL");
  await expect(running).rejects.toThrow("has ended");
  expect([helper, process.pid]).not.toContain(await findParent(spawner));
});

test("the helper holds none of leadline's variables, and ends once it is idle", async () => {
  const helper = await findParent(await createBusySpawner());
  expect(readFileSync(`/proc/${helper}/environ`, "utf8")).not.toMatch(/(^|\0)PATH=/);
  await waitFor("the helper's end", () => !existsSync(`/proc/${helper}`));
});
