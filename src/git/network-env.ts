import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { digest } from "../lib/digest.ts";
import { writeAtomically } from "../lib/disk.ts";
import { findProxy, hasProxy } from "../lib/http/network.ts";
import type { Environment } from "../lib/process/run.ts";

/** The variables that make git use the same proxy and certificate authorities as leadline's own requests. */
export async function buildGitNetworkEnv(url: string, env: Environment, cacheFolder: string): Promise<Environment> {
  if (!/^https?:/i.test(url) || !URL.canParse(url)) return {};
  const target = new URL(url);
  const proxy = findProxy(target, env)?.href;
  return {
    ...(hasProxy(env) && { http_proxy: proxy, https_proxy: proxy, no_proxy: proxy ? "" : "*" }),
    ...(target.protocol === "https:" && (await buildCaBundleEnv(env, cacheFolder))),
  };
}

/** GIT_SSL_CAINFO replaces git's default authorities, so the bundle must include the defaults too. */
async function buildCaBundleEnv(env: Environment, cacheFolder: string): Promise<Environment> {
  const read = async (path: string | undefined): Promise<string> =>
    path ? readFile(path, "utf8").catch(() => "") : "";
  const extra = await read(env.NODE_EXTRA_CA_CERTS);
  if (!extra || env.NODE_EXTRA_CA_CERTS === env.GIT_SSL_CAINFO) return {};
  const bundle = [extra, await read(env.GIT_SSL_CAINFO), ...rootCertificates, ""].join("\n");
  const path = join(cacheFolder, "authorities", `${digest(bundle).slice(0, 32)}.pem`);
  if (!existsSync(path)) writeAtomically(path, bundle);
  return { GIT_SSL_CAINFO: path, GIT_PROXY_SSL_CAINFO: path };
}
