import { randomBytes } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ProjectMirror } from "../../../src/bot/project-mirror.ts";
import { readSettings } from "../../../src/config/settings.ts";
import { Git } from "../../../src/git/command.ts";
import { createIsolatedRemote, createUserRemote, Mirror } from "../../../src/git/mirror.ts";
import { Repository } from "../../../src/git/repository.ts";
import { startRecorder } from "../../support/canary.ts";
import { answerGit } from "../../support/git-http.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { repositoryWith } from "../../support/review.ts";
import { scratch } from "../../support/scratch.ts";

const HOST = { PATH: process.env.PATH };

/** The bot's mirror of `acme/gitops` on a forge that has `acme/private` too, and notes what it is asked for. */
async function onForge(change = {}, env = {}) {
  const [tree, root, cache] = [await repositoryWith({ a: "a" }, change), scratch(), scratch()];
  for (const name of ["gitops", "private"])
    await tree.git("clone", "-q", "--bare", ".", join(root, `acme/${name}.git`));
  const requests: string[] = [];
  const server = await serveOnLoopback((request, response, body) => {
    requests.push(request.url);
    return answerGit(root, request, response, body);
  });
  onTestFinished(async () => void (await server.stop()));
  const getGitAccess = (path) => ({ url: `${server.url}/${path}.git`, authorization: "Bearer bot" });
  const project = {
    path: "acme/gitops",
    defaultBranch: "main",
    addresses: [getGitAccess("acme/gitops").url],
    getGitAccess,
  };
  async function open(more = {}) {
    const settings = readSettings({ ...HOST, LEADLINE_CACHE_DIR: cache, ...env, ...more });
    const mirror = await ProjectMirror.open(project, { forge: "gitea", id: "1" }, { settings });
    onTestFinished(() => mirror.close());
    return mirror;
  }
  const head = (await tree.git("rev-parse", "change")).trim();
  const request = { state: "open", targetBranch: "main", head, headRef: "refs/heads/change" };
  return { url: server.url, cache, requests, open, request };
}

test("another repository of the forge is asked for only where the operator lists it for this one", async () => {
  const { url, requests, open } = await onForge();
  const [mirror, other] = [await open(), `${url}/acme/private.git`];
  const read = async (repository, source, address = other) => {
    const sources = mirror.createGrantedSources("main", [{ repository, sources: [source] }]);
    return sources.open(address, "main").finally(() => sources.close());
  };
  expect((await read("acme/gitops", other)).getFile("a")).toBeDefined();
  expect(requests.splice(0)[0]).toContain("/acme/private.git");

  // The cache holds it by now.
  await expect(read("acme/other", other)).rejects.toThrow("may not read");
  await expect(read("acme/gitops", `${url}/acme/priv`)).rejects.toThrow("may not read");
  await expect(read("acme/gitops", `${url}/open/**`, `${url}/open/../acme/private.git`)).rejects.toThrow(
    "may not read",
  );
  expect(requests.filter((path) => !path.startsWith("/acme/gitops.git/"))).toEqual([]);
});

test("under a grant of any host, git is kept to public addresses, by a stub resolver and with no connection", async () => {
  const mirror = await (await onForge()).open();
  const sourcesAt = (address, source) =>
    mirror.createGrantedSources("main", [{ repository: "acme/gitops", sources: [source] }], {
      resolve: async () => [{ address }],
    });
  const url = "https://git.example.net/a/b.git";
  await expect(sourcesAt("10.1.2.3", "**").open(url, "main")).rejects.toThrow("private address");
  expect(await sourcesAt("10.1.2.3", "git.example.net/**").fetcher.resolvePublicAddresses(url)).toEqual([]);
  expect(await sourcesAt("203.0.113.9", "**").fetcher.resolvePublicAddresses(url)).toEqual(["203.0.113.9"]);

  const git = new Git(scratch(), createIsolatedRemote(url, HOST, undefined, ["203.0.113.9", "2001:db8::9"]).env);
  expect(await git.readOutput(["config", "http.curloptResolve"])).toBe("git.example.net:443:203.0.113.9,[2001:db8::9]");
});

test("git reaches only the address that it was given", async () => {
  const [other, home] = [await startRecorder(""), scratch()];
  const moving = await serveOnLoopback((request, response) =>
    response.writeHead(302, { location: `${other.url}/moved${request.url}` }).end(),
  );
  onTestFinished(async () => void (await moving.stop()));
  writeFileSync(join(home, ".gitconfig"), `[url "${other.url}/rewritten"]\ninsteadOf = ${moving.url}\n`);
  const host = { ...HOST, HOME: home, LEADLINE_GITEA_TOKEN: "token" };
  const ask = async (remote) => (await Mirror.open(scratch(), ["a"], remote)).listRefs().catch((error) => error);
  const isolated = createIsolatedRemote(`${moving.url}/a.git`, host, "Bearer bot");
  expect((await ask(isolated)).message).toContain("302");
  expect(other.requests).toEqual([]);
  expect(Object.keys(isolated.env).filter((name) => !name.startsWith("GIT_"))).toEqual(["PATH"]);

  for (const env of [HOST, host]) await ask(createUserRemote(`${moving.url}/a.git`, env));
  expect([...new Set(other.requests.map((path) => path.split("/")[1]))]).toEqual(["moved", "rewritten"]);
});

test.for([
  ["in a few objects", 0],
  ["in a pack", 120],
])("a push past LEADLINE_MAX_REPOSITORY_MIB %s is refused and leaves nothing", async ([_name, files], { skip }) => {
  skip(process.platform !== "linux", "The size of a fetch is limited on Linux alone.");
  const small = Object.fromEntries(Array.from({ length: files }, (_, index) => [`f${index}`, String(index)]));
  const { open, request, cache } = await onForge({ ...small, large: randomBytes(1.2e6) });
  const mirror = await open({ LEADLINE_MAX_REPOSITORY_MIB: "1" });
  await expect(mirror.fetchMergeSides(request)).rejects.toThrow(/over 1 MiB.*LEADLINE_MAX_REPOSITORY_MIB/);
  expect(readdirSync(cache, { recursive: true }).filter((path) => path.includes("tmp_"))).toEqual([]);
  expect(await mirror.fetchTip("main")).toHaveLength(40);
  expect((await (await open()).fetchMergeSides(request)).head.getFile("large")).toBeDefined();
});

test("a repository is read only up to its limits", async () => {
  const tree = await repositoryWith({ a: "a".repeat(600_000), b: "b".repeat(600_000) });
  const git = new Git(tree.folder, HOST);
  let entry = `100644 blob ${await git.readOutput(["rev-parse", "main:a"])}`;
  for (let level = 0; level < 3; level += 1) {
    const rows = Array.from({ length: 1000 }, (_, index) => `${entry}\t${index}\n`);
    entry = `040000 tree ${await git.readOutput(["mktree"], rows.join(""))}`;
  }
  const repository = new Repository(git, { listingMiB: 1, readMiB: 1 });
  onTestFinished(() => repository.close());
  await expect(repository.readSnapshot(entry.slice(12))).rejects.toThrow("too many files");
  const main = await repository.readSnapshot("main");
  expect(await main.getFile("a").read()).toHaveLength(600_000);
  await expect(main.getFile("b").read()).rejects.toThrow("over 1 MiB");
});
