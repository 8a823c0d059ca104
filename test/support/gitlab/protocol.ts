/** An answer other than success, with GitLab's JSON. */
export class ApiError extends Error {
  readonly status: number;
  readonly json: object;

  constructor(status: number, message: string, key = "message") {
    super(message);
    this.status = status;
    this.json = { [key]: message };
  }
}

export function found<Thing>(thing: Thing | undefined, what: string): Thing {
  if (thing === undefined) throw new ApiError(404, `404 ${what} Not Found`);
  return thing;
}

export function required(params, ...names: string[]) {
  const missing = names.find((name) => params[name] === undefined);
  if (missing) throw new ApiError(400, `${missing} is missing`, "error");
  return params;
}

/** The query together with a JSON or multipart body, in which `position[new_line]` is a nested key. */
export async function paramsOf(url: URL, contentType = "", body: Buffer) {
  const params = Object.fromEntries<unknown>(url.searchParams);
  if (contentType.startsWith("application/json")) return { ...params, ...JSON.parse(body.toString()) };
  if (!contentType.startsWith("multipart/form-data")) return params;
  for (const [name, value] of await new Response(body, { headers: { "content-type": contentType } }).formData()) {
    const [, outer, inner] = /^(\w+)\[(\w+)\]$/.exec(name) ?? [];
    params[outer ?? name] = outer ? { ...(params[outer] as object), [inner]: value } : value;
  }
  return params;
}

/** One page of a list. Only `Link` tells of the next, as on long lists. */
export function pageOf(items: unknown[], url: URL) {
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 20), 100);
  const page = Number(url.searchParams.get("page") ?? 1);
  const link = (number: number, relation: string) => {
    const target = new URL(url);
    target.searchParams.set("page", String(number));
    return `<${target}>; rel="${relation}"`;
  };
  const links = [...(page * size < items.length ? [link(page + 1, "next")] : []), link(1, "first")];
  return { json: items.slice((page - 1) * size, page * size), headers: { link: links.join(", ") } };
}
