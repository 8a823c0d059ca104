import { lookup } from "node:dns/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { Settings } from "../config/settings.ts";
import { getOrCreate } from "../lib/collections.ts";
import { ProblemError, uncheckableError } from "../lib/errors.ts";
import { diagnoseNetworkError, findProxy, hasProxy } from "../lib/http/network.ts";
import { type Limits, MAX_FILE_MIB, MAX_REDIRECTS, MIB, suggestRaisingLimit } from "../lib/limits.ts";
import { redactUrlPasswords } from "../lib/redact.ts";
import { code, shorten } from "../lib/text.ts";
import { computeSha256, DownloadCache } from "./download-cache.ts";
import { type DownloadPolicy, formatUrl, isGranted, mayClimbOut } from "./download-policy.ts";
import { formatBasicAuthorization, isWithinScope, Logins } from "./logins.ts";
import { type DownloadResponse, isPublicAddress, type Resolver, sendDownloadRequest } from "./transport.ts";

const MAX_PARALLEL_DOWNLOADS = 8;
const REDIRECTS: readonly number[] = [301, 302, 303, 307, 308];

export interface Download {
  url: URL;
  /** The address that the repository under review names. `url` equals it, lies below it, or was linked from it. */
  source: URL;
  maxMiB: number;
  headers?: Record<string, string>;
  /** The digest that the content must have. If set, a cached copy is used without a request. */
  sha256?: string;
  /** Content with another digest is given all the same, but is asked for again by each review. */
  mayBeReplaced?: boolean;
  /** Posted to `url`. No redirect is followed, since the form holds a secret. */
  form?: URLSearchParams;
  /** In place of the operator's credential; sent to the origin of `url` alone. */
  login?: { authorization: string | undefined };
  /** The response is a secret, and is never cached. */
  secret?: boolean;
}

/** For tests of the address rules, which must not open a connection. */
export interface Network {
  resolve: Resolver;
  exchange: typeof sendDownloadRequest;
}

/** Makes every download of one review. Each method throws a `ProblemError` that says why something was not read. */
export class Fetcher {
  readonly offline: boolean;
  readonly limits: Limits;
  readonly logins: Logins;
  /** What the reader of the review should know about its downloads. */
  readonly notices = new Set<string>();
  readonly #settings: Settings;
  readonly #policy: DownloadPolicy;
  readonly #network: Network;
  readonly #cache: DownloadCache;
  readonly #slots: LimitFunction = pLimit(MAX_PARALLEL_DOWNLOADS);
  readonly #files = new Map<string, Promise<Buffer>>();

  constructor(
    settings: Settings,
    policy: DownloadPolicy,
    network: Network = { resolve: (hostname) => lookup(hostname, { all: true }), exchange: sendDownloadRequest },
  ) {
    this.offline = policy.offline;
    this.limits = settings.limits;
    this.logins = new Logins(settings, policy, (notice) => this.notices.add(notice));
    this.#settings = settings;
    this.#policy = policy;
    this.#network = network;
    this.#cache = new DownloadCache(settings.cacheFolder);
  }

  /** The content of a URL. It is downloaded once for each review, so that base and head see the same content. */
  get(address: string): Promise<Buffer> {
    return getOrCreate(this.#files, address, async () => {
      const url = parseHttpUrl(address);
      return this.readBody({ url, source: url, maxMiB: MAX_FILE_MIB });
    });
  }

  async readBody(download: Download): Promise<Buffer> {
    const response = await this.request(download);
    if (response.status !== 200) throw this.createStatusError(download, response.status);
    return response.body;
  }

  /** The response after any redirects, whatever its status. */
  async request(download: Download): Promise<DownloadResponse> {
    const { url, source, sha256, secret } = download;
    await this.#authorise(source);
    // What a credential fetched for another repository must not come out of the cache for an anonymous read.
    const getKey = (digest = ""): string[] => [
      source.href,
      url.href,
      digest,
      ...(this.#allows(source) ? [] : ["anonymous"]),
    ];
    const verified = sha256 && (await this.#cache.read(getKey(sha256)));
    if (verified) return verified;
    const isStrict = sha256 !== undefined && !download.mayBeReplaced;
    const cached = secret || isStrict ? undefined : await this.#cache.read(getKey());
    if (cached && this.offline) return cached;
    if (this.offline) {
      throw uncheckableError(
        `${code(formatUrl(source))} is not read with \`--offline\`, and the cache lacks what is needed.`,
        {
          fix: "Review once without `--offline`.",
          outOfReach: {
            address: formatUrl(source),
            reason: "cannot be read with `--offline`, and the cache lacks what is needed",
          },
        },
      );
    }
    const response = await this.#slots(() => this.#followRedirects(download, cached?.headers.etag));
    if (cached && response.status === 304) return cached;
    if (response.status !== 200 || secret) return response;
    const hasDigest = sha256 !== undefined && computeSha256(response.body) === sha256;
    if (isStrict && !hasDigest) {
      throw uncheckableError(
        `${code(formatUrl(url))} does not have the digest that its repository lists, so it is not used.`,
        {
          fix: "Ask its publisher whether it was replaced, and to publish it again.",
        },
      );
    }
    this.#cache.write(getKey(hasDigest ? sha256 : undefined), response);
    return response;
  }

  /** For git, which makes its own requests: the host's addresses, checked to be public. Empty for a trusted host. */
  async resolvePublicAddresses(address: string, { anonymous = false } = {}): Promise<string[]> {
    const url = parseHttpUrl(address);
    if (!anonymous && this.#policy.trusts(url)) return [];
    const found = await this.#resolveAddresses(url, url, anonymous).catch((error) => {
      throw error instanceof ProblemError
        ? error
        : this.#createDownloadError({ url, source: url, maxMiB: 0 }, error, false);
    });
    return found.map((one) => one.address);
  }

  async #authorise(source: URL): Promise<void> {
    if (this.#allows(source)) return;
    if (mayClimbOut(source) || !(await this.#policy.allowsAnonymously(source)))
      throw this.#policy.createRefusal(source);
  }

  /** Always "not checked", never a failure: the deployer may have a credential or a route that leadline lacks. */
  createStatusError({ url, source }: Pick<Download, "url" | "source">, status: number): ProblemError {
    return uncheckableError(`${code(formatUrl(url))} could not be read: the server answered ${status}.`, {
      fix: [401, 403, 404].includes(status) ? this.#suggestLogin(url, source) : "Review again once the server is well.",
      outOfReach: { address: formatUrl(url), reason: `could not be read: the server answered ${status}` },
    });
  }

  #suggestLogin(url: URL, source: URL): string {
    if (this.logins.findCredentialForListedFile(url, source))
      return "Check the address, and that its entry in `LEADLINE_CHART_CREDENTIALS` may read it.";
    // An index may list a file outside its repository, and then it is that place which lacks the login or the grant.
    const isInside = isWithinScope(url, source);
    const place = formatUrl(isInside ? source : new URL(".", url));
    if (url.origin === source.origin && this.logins.findCredential(source))
      return `Add ${code(place)} to \`LEADLINE_READABLE_SOURCES\`, so that the repository's credential is sent there too.`;
    const grant = this.#allows(source) && this.#allows(url) ? "" : ", and list it in `LEADLINE_READABLE_SOURCES`";
    return `Check the address. If it is private, add ${code(`${place}=USER:PASSWORD`)} to \`LEADLINE_CHART_CREDENTIALS\`${grant}.`;
  }

  #allows(url: URL): boolean {
    return isGranted(this.#policy, url);
  }

  async #followRedirects(download: Download, etag: string | undefined): Promise<DownloadResponse> {
    const { maxMiB, form, source } = download;
    const anonymous = !this.#allows(source);
    const signal = AbortSignal.timeout(this.limits.downloadSeconds * 1000);
    let { url } = download;
    try {
      for (let hop = 0; hop <= MAX_REDIRECTS; hop += 1) {
        const proxy = findProxy(url, this.#settings.env);
        // Behind a proxy, external names often do not resolve. A host that the operator listed needs no check.
        const skipsCheck = proxy && !anonymous && this.#policy.trusts(url);
        const addresses = skipsCheck ? [] : await this.#resolveAddresses(url, source, anonymous);
        const authorization = this.#getAuthorization(download, url);
        const headers = {
          ...download.headers,
          ...(etag && { "if-none-match": etag }),
          ...(authorization && { authorization }),
        };
        const response = await this.#network.exchange({
          url,
          headers,
          form,
          addresses,
          proxy,
          maxBytes: maxMiB * MIB,
          signal,
        });
        // Only the host that was asked may say where its login is to be sent.
        if (url.origin !== download.url.origin) delete response.headers["www-authenticate"];
        if (form || !REDIRECTS.includes(response.status) || !response.headers.location) return response;
        url = parseHttpUrl(response.headers.location, url);
      }
    } catch (error) {
      if (error instanceof ProblemError) throw error;
      throw this.#createDownloadError(download, error, signal.aborted);
    }
    throw uncheckableError(`${code(formatUrl(download.url))} redirects more than ${MAX_REDIRECTS} times.`);
  }

  /** The header for one hop of a download. */
  #getAuthorization({ url, source, login }: Download, hop: URL): string | undefined {
    if (login) return hop.origin === url.origin ? login.authorization : undefined;
    return formatBasicAuthorization(
      hop === url ? this.logins.findCredentialForListedFile(url, source) : this.logins.findCredential(hop, source),
    );
  }

  /** An allowed source may send us on to any public host, as CDNs need, but not into the operator's network. */
  async #resolveAddresses(url: URL, source: URL, anonymous: boolean): Promise<Awaited<ReturnType<Resolver>>> {
    const trusted = !anonymous && this.#policy.trusts(url);
    const createRefusal = (cause: string): Error =>
      anonymous
        ? this.#policy.createRefusal(source, `it leads to ${code(url.host)}, ${cause}`)
        : uncheckableError(`${code(formatUrl(source))} leads to ${code(url.host)}, ${cause}, so it is not read.`, {
            fix: `If that is meant, have the operator add ${code(url.origin)} to \`LEADLINE_READABLE_SOURCES\` for this repository.`,
          });
    if (!trusted && url.protocol !== source.protocol && url.protocol === "http:")
      throw createRefusal("over plain HTTP");
    const addresses = await this.#network.resolve(url.hostname.replace(/^\[|\]$/g, ""));
    if (!trusted && !addresses.every(({ address }) => isPublicAddress(address)))
      throw createRefusal("which has a private address");
    return addresses;
  }

  #createDownloadError({ url, maxMiB }: Download, error: unknown, timedOut: boolean): ProblemError {
    const address = code(formatUrl(url));
    if (error instanceof RangeError)
      return uncheckableError(`${address} is over the limit of ${maxMiB} MiB, so it is not read.`);
    if (timedOut) {
      return uncheckableError(`${address} was not read within ${this.limits.downloadSeconds} seconds.`, {
        fix: `Review again, or ${suggestRaisingLimit("downloadSeconds")}.`,
        outOfReach: { address: url.host, reason: `did not answer within ${this.limits.downloadSeconds} seconds` },
      });
    }
    const failure = diagnoseNetworkError(error);
    if (!failure) throw error;
    const behindProxy = hasProxy(this.#settings.env)
      ? " Behind a proxy, name in `LEADLINE_READABLE_SOURCES` each host that it redirects to."
      : "";
    return uncheckableError(`${address} could not be reached (${failure.cause}).`, {
      fix: failure.fix ?? `Check the address, and review again.${behindProxy}`,
      outOfReach: { address: url.host, reason: `could not be reached (${failure.cause})` },
    });
  }
}

/** An HTTP address, less any user and password: credentials come from the operator alone. */
export function parseHttpUrl(address: string, base?: URL): URL {
  const url = URL.canParse(address, base?.href) ? new URL(address, base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw uncheckableError(
      `${code(shorten(redactUrlPasswords(address), 200))} is not an HTTP address, so it is not read.`,
    );
  }
  return Object.assign(url, { username: "", password: "", hash: "" });
}
