import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { ProjectMirror } from "../../../src/bot/project-mirror.ts";
import { readIndex } from "../../../src/charts/chart-index.ts";
import { createBotDownloadPolicy, createUserDownloadPolicy } from "../../../src/charts/download-policy.ts";
import { Fetcher } from "../../../src/charts/fetcher.ts";
import { ChartStore } from "../../../src/charts/store.ts";
import { readBotSettings } from "../../../src/config/bot-settings.ts";
import { readSettings } from "../../../src/config/settings.ts";
import { packedChart, serveCharts, serveRoutes, sha256 } from "../../support/chart-repository.ts";
import { yaml } from "../../support/manifests.ts";
import { scratch } from "../../support/scratch.ts";

const LOGIN = `Basic ${btoa("bot:s3cret")}`;
const PACKED = packedChart("db", "1.0.0");

/** With no grants it is the command line's. */
function fetcher(grants?: string[], env = {}, network?) {
  const reach = grants ? createBotDownloadPolicy("acme/gitops", grants) : createUserDownloadPolicy(false);
  return new Fetcher(readSettings({ LEADLINE_CACHE_DIR: scratch(), ...env }), reach, network);
}
const open = (repository, using, version = "1.0.0", name = "db") =>
  new ChartStore(using).open({ repository, name, version });
const redirect = (location) => (_request, response) => response.writeHead(302, { location }).end();
const index = (url, digest = sha256(PACKED)) => yaml({ entries: { db: [{ version: "1.0.0", urls: [url], digest }] } });
const login = (...addresses) => ({ LEADLINE_CHART_CREDENTIALS: `${addresses}=bot:s3cret` });
const problem = (promise) =>
  promise.then(
    () => undefined,
    (error) => error.problem ?? error,
  );

describe("grants", () => {
  test("nothing outside them is asked for, even when the cache holds it", async () => {
    const { url, host, requests } = await serveCharts({ db: { "1.0.0": {} } });
    const env = { LEADLINE_CACHE_DIR: scratch() };
    await open(`${url}/charts`, fetcher([`${host}/charts`], env));
    expect(requests.splice(0)).toHaveLength(2);
    for (const grants of [[], [`${host}/chart`], ["127.0.0.1/charts"], [`${host}/charts/inner`]]) {
      expect(await problem(open(`${url}/charts`, fetcher(grants, env)))).toMatchObject({
        kind: "unknown",
        fix: expect.stringContaining(`acme/gitops=${url}/charts`),
      });
    }
    for (const path of ["../charts", "%2e%2e/charts", "..%2Fcharts", "..;/charts", "%252e%252e/charts"]) {
      await expect(open(`${url}/mine/${path}`, fetcher([`${host}/mine`], env))).rejects.toThrow("may not read");
    }
    expect(requests).toEqual([]);
  });

  test("the bot gives a repository only its own", async () => {
    const { url, host, requests } = await serveRoutes({ "/ours": "a", "/theirs": "b" });
    const address = `${url}/acme/gitops.git`;
    const project = { path: "acme/gitops", addresses: [address], getGitAccess: () => ({ url: address }) };
    const settings = readSettings({ ...process.env, LEADLINE_CACHE_DIR: scratch(), LEADLINE_PUBLIC_SOURCES: "false" });
    const mirror = await ProjectMirror.open(project, { forge: "gitea", id: "1" }, { settings });
    const { fetcher: bot } = mirror.createGrantedSources("main", [
      { repository: "acme/git*", sources: [`${host}/ours`] },
      { repository: "acme/other", sources: [`${host}/theirs`] },
    ]);
    expect(String(await bot.get(`${url}/ours`))).toBe("a");
    await expect(bot.get(`${url}/theirs`)).rejects.toThrow("may not read");
    expect(requests).toEqual([{ path: "/ours" }]);
  });

  test("a redirect or an index entry reaches a private server only if that is listed too", async () => {
    const inner = await serveRoutes({ "/db.tgz": PACKED });
    const { url, host } = await serveRoutes({
      "/entry/index.yaml": index(`${inner.url}/db.tgz`),
      "/moved/index.yaml": index("db.tgz"),
      "/moved/db.tgz": redirect(`${inner.url}/db.tgz?signature=hush`),
    });
    for (const path of ["entry", "moved"]) {
      const refusal = await problem(open(`${url}/${path}`, fetcher([host])));
      expect(refusal.message).toContain("private address");
      expect(JSON.stringify(refusal)).not.toContain("hush");
      expect(inner.requests).toEqual([]);
      await open(`${url}/${path}`, fetcher([host, inner.host]));
      expect(inner.requests.splice(0)).toHaveLength(1);
    }
  });

  test("to name the digest of another repository's chart does not get it from the cache", async () => {
    const { url, host } = await serveRoutes({
      "/a/index.yaml": index("db.tgz"),
      "/a/db.tgz": PACKED,
      "/b/index.yaml": index("db.tgz"),
    });
    const env = { LEADLINE_CACHE_DIR: scratch() };
    await open(`${url}/a`, fetcher([`${host}/a`], env));
    await expect(open(`${url}/b`, fetcher([`${host}/b`], env))).rejects.toThrow("answered 404");
  });
});

describe("address rules, with a stub resolver and no connection", () => {
  async function follow(addresses: string[], grants = ["charts.example.com"], location = "https://cdn.example.net/a") {
    const reached: string[] = [];
    const network = {
      resolve: async (name) =>
        (name === "cdn.example.net" ? addresses : ["203.0.113.1"]).map((address) => ({ address })),
      async exchange({ url, addresses: used }) {
        reached.push(used[0].address);
        return url.host === "cdn.example.net"
          ? { status: 200, headers: {}, body: Buffer.from("a") }
          : { status: 302, headers: { location } };
      },
    };
    await problem(fetcher(grants, {}, network).get("https://charts.example.com/a"));
    return reached.slice(1);
  }

  test.each([
    "10.1.2.3",
    "172.20.0.1",
    "192.168.1.1",
    "169.254.1.1",
    "100.64.0.1",
    "127.0.0.2",
    "0.0.0.0",
    "::1",
    "fd00::1",
    "fe80::1",
    "::ffff:10.1.2.3",
  ])("%s is reached only where its host is named", async (address) => {
    expect(await follow([address])).toEqual([]);
    expect(await follow(["203.0.113.9", address])).toEqual([]);
    expect(await follow([address], ["**"])).toEqual([]);
    expect(await follow([address], ["charts.example.com", "*.example.net"])).toEqual([address]);
  });

  test("a redirect to a public CDN is followed", async () => {
    expect(await follow(["203.0.113.9"])).toEqual(["203.0.113.9"]);
    expect(await follow(["2001:db8::9"])).toEqual(["2001:db8::9"]);
  });

  test("a redirect down to plain HTTP or to another scheme is refused", async () => {
    for (const scheme of ["http", "ftp"])
      expect(await follow(["203.0.113.9"], undefined, `${scheme}://cdn.example.net/a`)).toEqual([]);
  });
});

describe("credentials", () => {
  test("they stay within their origin and path", async () => {
    const other = await serveRoutes({ "/team/db.tgz": PACKED });
    const { url, requests } = await serveRoutes({
      "/team/entry/index.yaml": index(`${other.url}/team/db.tgz`),
      "/team/moved/index.yaml": index("db.tgz"),
      "/team/moved/db.tgz": redirect("/team-b/db.tgz"),
      "/team-b/db.tgz": redirect(`${other.url}/team/db.tgz`),
    });
    for (const path of ["entry", "moved"]) await open(`${url}/team/${path}`, fetcher(undefined, login(`${url}/team`)));
    expect(requests.map(({ authorization }) => authorization)).toEqual([LOGIN, LOGIN, LOGIN, undefined]);
    expect(other.requests.map(({ authorization }) => authorization)).toEqual([undefined, undefined]);
  });

  test("an index cannot borrow one for a path that this repository may not read", async () => {
    const { url, host, requests } = await serveRoutes({ "/mine/index.yaml": index("../theirs/db.tgz") });
    const refusal = await problem(open(`${url}/mine`, fetcher([`${host}/mine`], login(url))));
    expect(refusal.fix).toContain(`Add \`${host}/theirs\` to \`LEADLINE_READABLE_SOURCES\``);
    expect(requests).toEqual([{ path: "/mine/index.yaml", authorization: LOGIN }, { path: "/theirs/db.tgz" }]);
  });

  test("as in Helm, a repository's login holds for a granted file that its index lists on the same origin", async () => {
    const { url, host, requests } = await serveRoutes({
      "/api/helm/index.yaml": index("/files/db.tgz"),
      "/files/db.tgz": PACKED,
    });
    await open(`${url}/api/helm`, fetcher([host], login(`${url}/api/helm`)));
    expect(requests.map(({ authorization }) => authorization)).toEqual([LOGIN, LOGIN]);
  });

  test("the advice names the host that lacks a login", async () => {
    const other = await serveRoutes({ "/files/db.tgz": (_request, response) => response.writeHead(401).end() });
    const { url } = await serveRoutes({ "/index.yaml": index(`${other.url}/files/db.tgz`) });
    expect((await problem(open(url, fetcher(undefined, login(url))))).fix).toContain(`${other.host}/files=USER:PASS`);
  });

  test("a registry's credentials reach another host only if it is listed", async () => {
    const other = await serveRoutes({
      "/token": ({ headers }, response) =>
        response.end(JSON.stringify({ token: headers.authorization ? "good" : "guest" })),
      "/blob": PACKED,
    });
    const guarded = (route) => (request, response) => {
      if (request.headers.authorization === "Bearer good") return route(request, response);
      response.writeHead(401, { "www-authenticate": `Bearer realm="${other.url}/token",service="r"` }).end();
    };
    const layers = [
      { mediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", digest: `sha256:${sha256(PACKED)}` },
    ];
    const { host } = await serveRoutes({
      "/v2/team/db/tags/list": guarded(({ url }, response) => {
        if (!url.includes("last=")) response.setHeader("link", '</v2/team/db/tags/list?last=0.9.0>; rel="next"');
        response.end(JSON.stringify({ tags: [url.includes("last=") ? "1.0.0" : "0.9.0"] }));
      }),
      "/v2/team/db/manifests/1.0.0": guarded((_request, response) => response.end(JSON.stringify({ layers }))),
      [`/v2/team/db/blobs/${layers[0].digest}`]: guarded(redirect(`${other.url}/blob`)),
    });
    const refusal = await problem(open(`oci://${host}/team`, fetcher(undefined, login(`${host}/team`))));
    expect(refusal.fix).toContain(`${other.host}/token`);
    expect(other.requests.splice(0)).toEqual([{ path: "/token" }]);

    await open(`oci://${host}/team`, fetcher(undefined, login(`${host}/team`, `${other.url}/token`)), "*");
    expect(other.requests).toEqual([{ path: "/token", authorization: LOGIN }, { path: "/blob" }]);
  });

  test("one written into a manifest is neither sent nor printed", async () => {
    const { host, requests } = await serveRoutes();
    expect(JSON.stringify(await problem(open(`http://me:hush@${host}/a?token=hush`, fetcher())))).not.toContain("hush");
    expect(requests).toEqual([{ path: "/a/index.yaml" }]);
  });

  test("they never reach a log or an error message", () => {
    const env = {
      LEADLINE_GITLAB_TOKEN: "t",
      LEADLINE_REPOSITORIES: "acme/*",
      LEADLINE_CHART_CREDENTIALS: "# a\na.example.com=a:p=;:1; oci://b.example.com/x=b:p2",
    };
    expect(readBotSettings(env, "worker").secrets).toEqual(expect.arrayContaining(["p=;:1", "p2", "b:p2"]));
    for (const text of [
      "hush",
      "a.example.com=hush",
      "*.example.com=a:hush",
      "a.example.com=a:hush;b.example.com=b:hush",
    ]) {
      expect(() => readSettings({ LEADLINE_CHART_CREDENTIALS: text })).toThrow(/^Entry 1 (?!.*hush)/);
    }
  });
});

describe("bad answers", () => {
  test.each([
    ["a page for an index", { "/index.yaml": "<html>Sign in</html>" }, "cannot be read as a list of charts"],
    ["a page for a chart", { "/index.yaml": index("db.tgz", ""), "/db.tgz": "<html>" }, "cannot be unpacked"],
    ["a loop", { "/index.yaml": redirect("/index.yaml") }, "redirects more than 5 times"],
    ["a local file", { "/index.yaml": index("file:///db.tgz") }, "is not an HTTP address"],
    ["a stall", { "/index.yaml": (_request, response) => response.write("entries:") }, "within 1 seconds"],
    [
      "a huge index",
      { "/index.yaml": (_request, response) => response.writeHead(200, { "content-length": 2 ** 30 }).write("a") },
      "limit of 128 MiB",
    ],
  ])("%s is refused without blaming the author", async (name, routes, message) => {
    const { url } = await serveRoutes(routes);
    const env = name === "a stall" ? { LEADLINE_DOWNLOAD_TIMEOUT: "1" } : {};
    expect(await problem(open(url, fetcher(undefined, env)))).toMatchObject({
      kind: "unknown",
      message: expect.stringContaining(message),
    });
  });

  test("a misspelt chart is the author's, with a suggestion", async () => {
    const { url } = await serveCharts({ postgres: { "1.0.0": {} } });
    expect(await problem(open(`${url}/charts`, fetcher(), "1.0.0", "postgers"))).toMatchObject({
      kind: "broken",
      fix: "Did you mean `postgres`?",
    });
  });

  test("a chart with a stale digest is asked for by each review, and its last content serves offline", async () => {
    const { url, routes } = await serveRoutes({ "/index.yaml": index("db.tgz", "0".repeat(64)) });
    const settings = readSettings({ LEADLINE_CACHE_DIR: scratch() });
    const readMark = async (offline) => {
      const { tree } = await open(url, new Fetcher(settings, createUserDownloadPolicy(offline)));
      return String(await tree.getFile("db/mark").read());
    };
    for (const mark of ["first", "second"]) {
      routes["/db.tgz"] = packedChart("db", "1.0.0", { mark });
      expect([await readMark(false), await readMark(true)]).toEqual([mark, mark]);
    }
  });

  test("an unchanged index and a held chart are not sent again, unless the cache is damaged", async () => {
    const statuses: number[] = [];
    const { url, requests } = await serveRoutes({
      "/db.tgz": PACKED,
      "/index.yaml": ({ headers }, response) => {
        statuses.push(headers["if-none-match"] === '"1"' ? 304 : 200);
        response.writeHead(statuses.at(-1), { etag: '"1"', "content-encoding": "gzip" }).end(gzipSync(index("db.tgz")));
      },
    });
    const env = { LEADLINE_CACHE_DIR: scratch() };
    for (const _review of [1, 2]) await open(url, fetcher(undefined, env));
    const content = join(env.LEADLINE_CACHE_DIR, "downloads/content");
    for (const name of readdirSync(content)) writeFileSync(join(content, name), "damaged");
    await open(url, fetcher(undefined, env));
    expect(statuses).toEqual([200, 304, 200]);
    expect(requests.filter(({ path }) => path === "/db.tgz")).toHaveLength(2);
  });
});

describe("an index", () => {
  const entry = (version) => ({
    dependencies: [{ name: "x", version: "9.9.9" }],
    notes: "a\n\nversion: 8.8.8\n- b\n",
    urls: [`db-${version}.tgz`],
    version,
  });
  const value = {
    apiVersion: "v1",
    entries: { "db-proxy": [entry("7.0.0")], db: [entry("1.10"), entry("v2.0.0")] },
    generated: "x",
  };
  const helmStyle =
    "entries:\n  # c\n  db:\n  - version: 1.10\n    urls:\n    - db-1.10.tgz\n  - urls: [db-v2.0.0.tgz]\n    version: 'v2.0.0'\n";
  test.each([
    ["as Helm writes it", helmStyle],
    ["with indented lists", yaml(value)],
    ["with a BOM and CRLF", `\ufeff${yaml(value).replaceAll("\n", "\r\n")}`],
    ["in JSON", JSON.stringify(value)],
    [
      "with flow entries",
      "entries:\n  db:\n  - {version: 1.10, urls: [db-1.10.tgz]}\n  - {version: v2.0.0, urls: [db-v2.0.0.tgz]}\n",
    ],
    ["with anchors", `shared: &a [db-v2.0.0.tgz]\n${helmStyle.replace("[db-v2.0.0.tgz]", "*a")}`],
    ["with a fault in another chart", `${helmStyle}  other:\n  - name: "\n`],
  ])("%s is read", (_name, text) => {
    const versions = [...readIndex(Buffer.from(text)).versions("db")].map(
      ([version, read]) => `${version} ${read().urls}`,
    );
    expect(versions.sort()).toEqual(["1.10 db-1.10.tgz", "v2.0.0 db-v2.0.0.tgz"]);
  });
});
