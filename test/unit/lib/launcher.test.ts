import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { canLaunch, Launcher, LauncherPool } from "../../../src/lib/process/launcher.ts";
import { waitFor } from "../../../testbed/waiting.ts";
import { scratch } from "../../support/scratch.ts";

const launchOf = (command, options = {}) => ({
  command,
  env: {},
  cwd: "/",
  timeoutMs: 60_000,
  maxOutputBytes: 2 ** 24,
  ...options,
});

function script(text, options = {}) {
  const path = join(scratch(), "script");
  writeFileSync(path, text);
  return launchOf(["/bin/sh", path], options);
}

const hasEnded = (pid) => !existsSync(`/proc/${pid}`) || /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test.each(["'", "a'; b '", "a\nb", "a\n", "\t", "é", "\x7f", "\x81", "\0"])(
  "%j never reaches the shell",
  async (word) => {
    const launches = [
      launchOf(["/bin/echo", word]),
      launchOf(["/bin/echo"], { env: { A: word } }),
      launchOf(["/bin/echo"], { env: { [word]: "a" } }),
      launchOf(["/bin/echo"], { cwd: `/${word}` }),
    ];
    expect(launches.filter(canLaunch)).toEqual([]);
    await expect(new Launcher(["/bin/sh"]).run(launches[0])).rejects.toThrow("cannot take");
  },
);

test.each(["a b", "a;b", "$A", "a=b", "1a", ""])("%j is no variable's name", (name) => {
  expect(canLaunch(launchOf(["/bin/echo"], { env: { [name]: "a" } }))).toBe(false);
});

test("a pool uses an idle shell again, and replaces one that was killed", async () => {
  const pool = new LauncherPool(["/bin/sh"]);
  const readShellId = async () => String((await pool.take().run(script("echo $PPID"))).stdout);
  const first = await readShellId();
  expect(await readShellId()).toBe(first);
  await pool.take().run(script("kill -KILL $PPID; exec sleep 600"));
  expect(await readShellId()).toMatch(new RegExp(`^(?!${first})\\d+\\n$`));
});

test("a shell that gives up is not taken for a program that failed", async () => {
  await expect(new Launcher(["/bin/false"]).run(launchOf(["/bin/true"]))).rejects.toThrow("Could not start");
});

describe.each(["/bin/sh", "/bin/bash"])("with %s", (shell) => {
  test("each word that is taken arrives as it is", async () => {
    const launcher = new Launcher([shell]);
    const special = fc.constantFrom("a b", "a;b", "$A", "$(a)", "`a`", "*", "~", '"', "\\", "#", "!!", "{a,b}", ")");
    const word = fc.oneof(special, fc.string({ maxLength: 6 })).filter((text) => canLaunch(launchOf(["/a", text])));
    const print = script('printf "%s\\n" "$A" "$@"').command;
    await fc.assert(
      fc.asyncProperty(fc.array(word, { minLength: 1 }), async ([value, ...words]) => {
        const { stdout } = await launcher.run(launchOf([...print, ...words], { env: { A: value } }));
        expect(String(stdout).split("\n")).toEqual([value, ...words, ""]);
      }),
      { seed: 1 },
    );
  });

  test("a program gets its own folder and variables, no input, and nothing of the one before", async () => {
    const launcher = new Launcher([shell]);
    const first = await launcher.run(script("pwd; cat; printf no >&2; exit 3", { cwd: "/usr", env: { A: "1" } }));
    expect(first).toEqual({ code: 3, stdout: Buffer.from("/usr\n"), stderr: "no" });
    const second = await launcher.run(launchOf(["/usr/bin/env"], { env: { LC_MESSAGES: "xx_XX.UTF-8" } }));
    expect(String(second.stdout).match(/^(?!SHLVL|_=).+/gm)).toEqual(["LC_MESSAGES=xx_XX.UTF-8"]);
    expect(second.stderr).toBe("");
  });

  test("output is whole up to its limit, and refused past it", async () => {
    const launcher = new Launcher([shell]);
    const print = (bytes) => launcher.run(script(`head -c ${bytes} /dev/zero`, { maxOutputBytes: 1_000_000 }));
    expect((await print(1_000_000)).stdout.equals(Buffer.alloc(1_000_000))).toBe(true);
    expect(await print(1_000_001)).toMatchObject({ code: 1, exceeded: "output" });
    expect(launcher.isReady).toBe(false);
  });

  test("a program that is killed or absent is told from one that fails", async () => {
    const launcher = new Launcher([shell]);
    for (const signal of ["KILL", "HUP"])
      expect(await launcher.run(script(`kill -${signal} $$`))).toMatchObject({ code: 1, signal: `SIG${signal}` });
    await expect(launcher.run(launchOf([join(scratch(), "absent")]))).rejects.toThrow("Check that it is installed");
    await expect(launcher.run(launchOf(["/bin/echo"], { cwd: "/absent" }))).rejects.toThrow("Could not start");
  });

  test.each([
    ["its time is up", "", { timeoutMs: 2000 }, { exceeded: "time" }],
    ["the shell is asked to end", "kill -TERM $PPID", {}, { signal: "SIGKILL" }],
    ["the shell is killed", "kill -KILL $PPID", {}, { signal: "SIGKILL" }],
  ])("a program ends when %s", async (_when, step, options, expected) => {
    const launcher = new Launcher([shell]);
    const result = await launcher.run(script(`echo $$; ${step}\nexec sleep 600`, options));
    expect(result).toMatchObject({ code: 1, ...expected });
    expect(launcher.hasEnded).toBe(true);
    await waitFor("the program's end", () => hasEnded(Number.parseInt(String(result.stdout), 10)));
  });
});
