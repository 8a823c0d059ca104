import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { getPackagePath } from "../src/lib/disk.ts";

/** From the top down. Folders on one line may use each other. */
const LAYERS = [
  ["cli"],
  ["bot/server"],
  ["jobs"],
  ["bot"],
  ["promotion"],
  ["report"],
  ["review/pipeline"],
  ["review/account"],
  ["review/admission"],
  ["review/services"],
  ["review/discovery"],
  ["review/render"],
  ["review/rules"],
  ["review/diff"],
  ["versions"],
  ["forges"],
  ["git", "charts", "kubernetes"],
  ["config"],
  ["lib", "model"],
];

/** The most specific folder of the list that holds the file. */
function folderOf(path: string) {
  const [top, second] = path.replace(/^src\//, "").split("/");
  return LAYERS.flat().includes(`${top}/${second}`) ? `${top}/${second}` : top;
}

const depthOf = (path: string) => LAYERS.findIndex((layer) => layer.includes(folderOf(path)));

const sources = ["src", "jobs"]
  .flatMap((top) => readdirSync(getPackagePath(top), { recursive: true }).map((path) => `${top}/${path}`))
  .filter((path) => path.endsWith(".ts"))
  .map((path) => {
    const text = readFileSync(getPackagePath(path), "utf8");
    const imports = [...text.matchAll(/\b(?:from |import ?\(?)"([^"\s]+)"/g)].map(([, name]) =>
      name.startsWith(".") ? posix.join(posix.dirname(path), name) : name,
    );
    return { path, text, imports };
  });

function foldersThat(match: (source: (typeof sources)[number]) => boolean) {
  return [...new Set(sources.filter(match).map(({ path }) => folderOf(path)))];
}

const importing = (pattern: RegExp) => foldersThat(({ imports }) => imports.some((name) => pattern.test(name)));

test("every folder has its place in the list", () => {
  expect(foldersThat(({ path }) => depthOf(path) < 0)).toEqual([]);
});

test("imports point down the list, never up", () => {
  const edges = sources.flatMap(({ path, imports }) =>
    imports.filter((name) => /^(src|jobs)\//.test(name)).map((name) => [path, name]),
  );
  expect(edges.length).toBeGreaterThan(sources.length);
  expect(edges.filter(([path, name]) => depthOf(name) < depthOf(path))).toEqual([]);
});

test("no file imports itself, directly or through others", () => {
  const importsByPath = new Map(sources.map(({ path, imports }) => [path, imports]));
  const [cycles, visited] = [[], new Set()];
  const visit = (path, trail) => {
    if (trail.includes(path)) cycles.push([...trail.slice(trail.indexOf(path)), path].join(" > "));
    if (visited.has(path)) return;
    visited.add(path);
    for (const next of importsByPath.get(path) ?? []) visit(next, [...trail, path]);
  };
  for (const { path } of sources) visit(path, []);
  expect(cycles).toEqual([]);
});

test("only lib/process starts processes", () => {
  const users = sources.filter(({ imports }) => imports.some((name) => /^(node:)?child_process$/.test(name)));
  expect(new Set(users.map(({ path }) => posix.dirname(path)))).toEqual(new Set(["src/lib/process"]));
});

test("only the command line reads the environment", () => {
  expect(foldersThat(({ text }) => /\bprocess\.env\b|"(node:)?process"/.test(text))).toEqual(["cli"]);
});

test("the review knows no forge and no Redis", () => {
  const users = importing(/^(src\/(forges|bot)\/|bullmq|ioredis|probot|@octokit|@gitbeaker)/);
  expect(users.filter((folder) => /^(review|git|charts|versions)/.test(folder))).toEqual([]);
});

test("rules and diff do no I/O of their own", () => {
  const users = importing(/^(node:(fs|https?|net)|src\/lib\/(disk|process\/run|http\/server))/);
  expect(users.filter((folder) => ["review/rules", "review/diff", "model"].includes(folder))).toEqual([]);
});

test("no file relies on its own path, which the bundle changes", () => {
  const relying = sources.filter(({ text }) => /(?<!createRequire\()import\.meta|import\.meta\.url\)\("\./.test(text));
  expect(relying.map(({ path }) => path)).toEqual([]);
});

/** The libraries that are loaded with a file: what it imports, and what that imports, unless on demand or as a type. */
function listLoadedLibraries(entry: string) {
  const textsByPath = new Map(sources.map(({ path, text }) => [path, text]));
  const loaded = new Set([entry]);
  for (const path of loaded) {
    for (const [, name] of textsByPath.get(path)?.matchAll(/^(?:import|export) (?!type )[^;]*?from "(.+)";/gm) ?? [])
      loaded.add(name.startsWith(".") ? posix.join(posix.dirname(path), name) : name);
  }
  return [...loaded].filter((name) => !textsByPath.has(name) && !name.startsWith("node:"));
}

test("`--version` loads no library but the argument parser", () => {
  expect(listLoadedLibraries("src/cli/program.ts")).toEqual(["commander"]);
});

test.each([
  ...["commands", "init/init", "review", "check", "inspect", "clone-commands", "cluster"].map((name) => [name, []]),
  ["post", ["@gitbeaker", "@octokit"]],
])("of the bot's libraries, cli/%s loads %j", (name, expected) => {
  const families = listLoadedLibraries(`src/cli/${name}.ts`).flatMap(
    (library) => /^(probot|bullmq|ioredis|@octokit|@gitbeaker|@kubernetes|@slack)/.exec(library)?.[0] ?? [],
  );
  expect([...new Set(families)].sort()).toEqual(expected);
});
