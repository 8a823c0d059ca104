import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ProjectMirror } from "../../../src/bot/project-mirror.ts";
import { findNamedSources } from "../../../src/charts/named-sources.ts";
import { ChartStore } from "../../../src/charts/store.ts";
import { sendDownloadRequest } from "../../../src/charts/transport.ts";
import { readSettings } from "../../../src/config/settings.ts";
import { createMemoryFile } from "../../../src/git/snapshot.ts";
import { packedChart, serveRoutes, sha256 } from "../../support/chart-repository.ts";
import { answerGit } from "../../support/git-http.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { yaml } from "../../support/manifests.ts";
import { privateAuthority, tlsFront } from "../../support/private-network.ts";
import { repositoryWith } from "../../support/review.ts";
import { scratch } from "../../support/scratch.ts";

const PACKED = packedChart("db", "2.0.0");
const LOGIN = { LEADLINE_CHART_CREDENTIALS: "charts.example,cdn.example=bot:s3cret" };
const index = (url) => yaml({ entries: { db: [{ version: "2.0.0", urls: [url], digest: sha256(PACKED) }] } });
const redirect = (location) => (_request, response) => response.writeHead(302, { location }).end();
const problem = (promise) => promise.then(undefined, (error) => error.problem ?? error);

/** A proxy that takes every tunnel to one port of loopback, so that git connects nowhere else. */
async function startTunnel(port) {
  const server = createServer().on("connect", (_request, socket) => {
    const onward = connect(port, "127.0.0.1", () => {
      socket.write("HTTP/1.1 200 Connected\r\n\r\n");
      socket.pipe(onward).pipe(socket);
    });
    for (const end of [socket, onward]) end.on("error", () => {});
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** `acme/gitops` on a forge at `https://localhost`. Its `main` names one address, and its branch `change` another. */
async function setUp(onMain, { onBranch = "", routes = {} } = {}) {
  const tree = await repositoryWith({ "a.yaml": `url: ${onMain}` }, { "b.yaml": `url: ${onBranch}` });
  const [root, cache] = [scratch(), scratch()];
  for (const name of ["gitops", "public", "private"])
    await tree.git("clone", "-q", "--bare", ".", join(root, `acme/${name}.git`));
  const gitRequests = [];
  const forge = await serveOnLoopback((request, response, body) => {
    const { authorization } = request.headers;
    if (!request.url.includes("gitops")) gitRequests.push(authorization);
    if (request.url.includes("private") && !authorization)
      return response.writeHead(401, { "www-authenticate": "Basic" }).end();
    return answerGit(root, request, response, body);
  });
  const authority = privateAuthority(scratch());
  const front = await tlsFront(authority, () => forge.url);
  onTestFinished(async () => void (await Promise.all([front.stop(), forge.stop()])));
  const tunnel = await startTunnel(Number(new URL(front.url).port));
  const charts = await serveRoutes(routes);
  const getGitAccess = (path) => ({ url: `${forge.url}/${path}.git`, authorization: "Bearer bot" });
  const project = {
    path: "acme/gitops",
    defaultBranch: "main",
    addresses: ["https://localhost/acme/gitops"],
    getGitAccess,
  };

  async function openSources({ grants = [], env = {}, privateHost = "" } = {}) {
    const network = {
      resolve: async (host) => [{ address: host === privateHost ? "10.1.2.3" : "203.0.113.9", family: 4 }],
      // Every download goes to the server on loopback, whatever the resolver said.
      exchange: (call) =>
        sendDownloadRequest({ ...call, url: new URL(call.url.pathname, charts.url), addresses: [], proxy: undefined }),
    };
    const settings = readSettings({
      PATH: process.env.PATH,
      LEADLINE_CACHE_DIR: cache,
      HTTPS_PROXY: tunnel,
      NODE_EXTRA_CA_CERTS: authority.file,
      ...env,
    });
    const mirror = await ProjectMirror.open(project, { forge: "gitea", id: "1" }, { settings });
    const sources = mirror.createGrantedSources("change", [{ repository: "acme/gitops", sources: grants }], network);
    onTestFinished(async () => void (await Promise.all([sources.close(), mirror.close()])));
    return sources;
  }
  return {
    gitRequests,
    chartRequests: charts.requests,
    readGit: async (url, options) => (await openSources(options)).open(url, "change"),
    readChart: async (repository, options, version = "2.0.0") =>
      new ChartStore((await openSources(options)).fetcher).open({ repository, name: "db", version }),
  };
}

describe("a git repository", () => {
  const [PUBLIC, PRIVATE] = ["public", "private"].map((name) => `https://localhost/acme/${name}.git`);

  test("that the default branch names is read at another revision, without the forge's token", async () => {
    const { readGit, gitRequests } = await setUp(`${PUBLIC}//base?ref=main`);
    expect((await readGit("git@localhost:acme/public")).getFile("b.yaml")).toBeDefined();
    expect(new Set(gitRequests)).toEqual(new Set([undefined]));
  });

  test("that is private stays unreadable, though a grant has put it in the cache", async () => {
    const { readGit } = await setUp(PRIVATE);
    await readGit(PRIVATE, { grants: [PRIVATE] });
    expect(await problem(readGit(PRIVATE))).toMatchObject({
      message: expect.stringContaining("it is private"),
      fix: expect.stringContaining("acme/gitops=localhost/acme/private`"),
    });
  });

  test("is not asked for if only another branch names it, its address is private, or the operator says no", async () => {
    const { readGit, gitRequests } = await setUp(PUBLIC, { onBranch: PRIVATE });
    await expect(readGit(PRIVATE)).rejects.toThrow("the default branch does not name it");
    await expect(readGit(PUBLIC, { privateHost: "localhost", grants: [PRIVATE] })).rejects.toThrow("private address");
    await expect(readGit(PUBLIC, { env: { LEADLINE_PUBLIC_SOURCES: "false" } })).rejects.toThrow("may not read");
    expect(gitRequests).toEqual([]);
  });
});

describe("a chart", () => {
  const CHARTS = "https://charts.example/a";
  const routes = {
    "/a/index.yaml": index("https://cdn.example/moved"),
    "/moved": redirect("https://cdn.example/db.tgz"),
    "/db.tgz": PACKED,
  };

  test("is followed through its index and a redirect, with no credential even for a granted host", async () => {
    const { readChart, chartRequests } = await setUp(CHARTS, { routes });
    expect((await readChart(CHARTS, { env: LOGIN, grants: ["cdn.example"] })).path).toBe("db");
    expect(chartRequests).toEqual(Object.keys(routes).map((path) => ({ path })));
  });

  test("is not followed to a private address, even of a granted host", async () => {
    const { readChart, chartRequests } = await setUp(CHARTS, { routes });
    const options = { privateHost: "cdn.example", grants: ["cdn.example"] };
    await expect(readChart(CHARTS, options)).rejects.toThrow("private address");
    expect(chartRequests).toEqual([{ path: "/a/index.yaml" }]);
  });

  test("is not asked for if only another branch names it, or the operator says no", async () => {
    const { readChart, chartRequests } = await setUp(CHARTS, { routes, onBranch: "https://cdn.example/a" });
    await expect(readChart("https://cdn.example/a")).rejects.toThrow("the default branch does not name it");
    await expect(readChart(CHARTS, { env: { LEADLINE_PUBLIC_SOURCES: "off" } })).rejects.toThrow("may not read");
    expect(chartRequests).toEqual([]);
  });

  test("that a credential fetched by digest does not come out of the cache", async () => {
    const layer = { mediaType: "application/tar+gzip", digest: `sha256:${sha256(PACKED)}` };
    const manifest = JSON.stringify({ layers: [layer] });
    const digest = `sha256:${sha256(manifest)}`;
    const guard = (body) => (request, response) =>
      request.headers.authorization
        ? response.end(body)
        : response.writeHead(401, { "www-authenticate": "Basic" }).end();
    const registry = "oci://charts.example/a";
    const { readChart } = await setUp(registry, {
      routes: { [`/v2/a/db/manifests/${digest}`]: guard(manifest), [`/v2/a/db/blobs/${layer.digest}`]: guard(PACKED) },
    });
    await readChart(registry, { env: LOGIN, grants: ["charts.example"] }, digest);
    expect(await problem(readChart(registry, { env: LOGIN }, digest))).toMatchObject({
      message: expect.stringContaining("401"),
      fix: expect.stringContaining("LEADLINE_READABLE_SOURCES"),
    });
  });
});

describe("what a file names", () => {
  const scan = (text, path = "a.yaml") => findNamedSources({ listFiles: () => [createMemoryFile(path, text)] });

  test.each([
    ['\ufeffurl: "https://c.example/a/"\r\n', "https://c.example/a", true],
    ["{repository: https://c.example/a, name: b}", "https://c.example/a", true],
    ["url: https://c.example/a", "https://c.example/a/b", false],
    ["url: https://c.example/a", "http://c.example/a", false],
    ["url: https://c.example/a", "https://c.example:8443/a", false],
    ["url: https://203.0.113.9/a", "https://203.0.113.10/a", false],
    ["a: b # https://c.example/a", "https://c.example/a", false],
    ["repoURL: r.example/team", "https://r.example/team/db", true],
    ["url: oci://r.example/team/db", "https://r.example/team/db", true],
    ["url: oci://r.example/team", "https://r.example/team-b/db", false],
    ["image: r.example/team", "https://r.example/team/db", false],
    ["- https://c.example/v1.2.3/crds.yaml", "https://c.example/v1.3.0-rc.1/crds.yaml", true],
    ["- https://c.example/v1.2.3/crds.yaml", "https://c.example/v1.2.3/other.yaml", false],
    ["- https://raw.githubusercontent.com/a/b/main/x.yaml", "https://raw.githubusercontent.com/a/b/v2/y.yaml", true],
    ["- https://raw.githubusercontent.com/a/b/main/x.yaml", "https://raw.githubusercontent.com/a/c/main/x.yaml", false],
  ])("%j lets %s be downloaded: %s", async (text, url, expected) => {
    expect((await scan(text)).hasDownload(new URL(url))).toBe(expected);
  });

  test.each([
    ["- github.com/a/b/config/default?ref=v1", "github.com/a/b", true],
    ["- git::https://g.example/a/b/c.git/base", "g.example/a/b/c", true],
    ["repoURL: git@g.example:A/B.git", "g.example/a/b", true],
    ["repoURL: https://g.example/a/b", "g.example/a/c", false],
    ["home: https://g.example/a", "g.example/a/b", false],
  ])("%j lets %s be cloned: %s", async (text, address, expected) => {
    expect((await scan(text)).hasRepository(address)).toBe(expected);
  });

  test("documentation names nothing", async () => {
    expect((await scan("https://g.example/a/b", "README.md")).hasRepository("g.example/a/b")).toBe(false);
  });
});
