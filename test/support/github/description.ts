import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Ajv } from "ajv";
import { extract } from "tar";
import { readSettings } from "../../../src/config/settings.ts";
import { withScratchFolder, writeAtomically } from "../../../src/lib/disk.ts";

const VERSION = "24.0.0";
const SHA512 = "KIpEIm6oND1tyTT3m/xyJZVJuduifs9BKLevaIjm+MBheg4ossTzLrx2leNgJoXccoIx5SjGGH/Esu/yecjirg==";
const FILE = "package/generated/api.github.com.json";

/** Fetches it on first use, like the programs. As a dependency, the package would unpack 416 MB for these 13. */
export async function descriptionFile() {
  const path = join(readSettings(process.env).programsFolder, `github-openapi-${VERSION}.json`);
  if (existsSync(path)) return path;
  await withScratchFolder(async (cwd) => {
    await promisify(execFile)("npm", ["pack", "--silent", `@octokit/openapi@${VERSION}`], { cwd });
    const file = join(cwd, `octokit-openapi-${VERSION}.tgz`);
    if (createHash("sha512").update(readFileSync(file)).digest("base64") !== SHA512)
      throw new Error(`${file} was altered.`);
    await extract({ file, cwd }, [FILE]);
    writeAtomically(path, readFileSync(join(cwd, FILE)));
  });
  return path;
}

/** GitHub's published OpenAPI description. */
export class Description {
  readonly #document;
  readonly #ajv = new Ajv({ strict: false, validateFormats: false, allErrors: true, verbose: true });

  constructor(file: string) {
    this.#document = JSON.parse(readFileSync(file, "utf8"));
  }

  /** Where a call or its answer departs from it. An answer may leave fields out, but invent none. */
  faultsOf({ call, query, body, status, json }): string[] {
    const operation = this.#operation(call);
    if (!operation) return [`${call} is not described`];
    const parameters = (operation.parameters ?? [])
      .map((one) => this.#resolved(one))
      .filter((one) => one.in === "query");
    const querySchema = {
      type: "object",
      properties: Object.fromEntries(parameters.map(({ name, schema }) => [name, schema])),
    };
    const asked = Object.fromEntries(
      [...query].map(([name, value]) => [name, /^\d+$/.test(value) ? Number(value) : value]),
    );
    const answer = this.#resolved(operation.responses[status]);
    return [
      ...this.#faults("query", querySchema, asked, true),
      ...(body.length > 0
        ? this.#faults("request", jsonOf(operation.requestBody)?.schema ?? false, JSON.parse(body), true)
        : []),
      ...(answer ? [] : [`status ${status} is not described`]),
      ...(json && answer
        ? this.#faults("answer", jsonOf(answer)?.schema ?? false, JSON.parse(JSON.stringify(json)), false)
        : []),
    ].map((fault) => `${operation.operationId}: ${fault}`);
  }

  /** The description's own example of a good answer. */
  exampleFor(call: string) {
    const [status, answer] = Object.entries(this.#operation(call).responses)[0];
    const [example] = Object.values(jsonOf(this.#resolved(answer)).examples);
    return { status: Number(status), json: this.#resolved(example).value };
  }

  #operation(call: string) {
    const [method, path] = call.split(" ");
    const candidates = Object.keys(this.#document.paths).filter(
      (template) =>
        this.#document.paths[template][method.toLowerCase()] &&
        new RegExp(`^${template.replace(/\{[^}]+\}/g, "[^/]+")}$`).test(path),
    );
    // `/issues/comments/1` is no issue named "comments".
    const [closest] = candidates.sort((a, b) => a.split("{").length - b.split("{").length);
    return this.#document.paths[closest]?.[method.toLowerCase()];
  }

  #resolved(node) {
    return node?.$ref
      ? this.#resolved(
          node.$ref
            .split("/")
            .slice(1)
            .reduce((parent, key) => parent[key], this.#document),
        )
      : node;
  }

  #faults(what: string, schema, value, isWhole: boolean): string[] {
    const validate = this.#ajv.compile(this.#closed(schema, [value], isWhole));
    validate(value);
    return (validate.errors ?? []).map(({ instancePath, message, params }) =>
      `${what}${instancePath} ${message} ${params.additionalProperty ?? ""}`.trim(),
    );
  }

  /** As JSON Schema that allows no other fields, and only as deep as `values` go, since the whole is slow to compile. */
  #closed(node, values, isWhole: boolean) {
    if (!node) return false;
    const {
      nullable,
      required,
      properties,
      items,
      oneOf,
      anyOf,
      allOf,
      discriminator: _tag,
      ...schema
    } = this.#resolved(node);
    if (allOf) {
      const parts = allOf.map((part) => this.#resolved(part));
      return this.#closed(
        { nullable, type: "object", properties: Object.assign({}, ...parts.map((part) => part.properties)) },
        values,
        isWhole,
      );
    }
    if (isWhole && required) schema.required = required;
    if (items) schema.items = this.#closed(items, values.flat(), isWhole);
    if (properties) {
      const given = Object.keys(properties).filter((key) => values.some((value) => value?.[key] !== undefined));
      schema.properties = Object.fromEntries(
        given.map((key) => [
          key,
          this.#closed(
            properties[key],
            values.map((value) => value?.[key]),
            isWhole,
          ),
        ]),
      );
      schema.additionalProperties ??= false;
    } else if (oneOf ?? anyOf) schema.anyOf = (oneOf ?? anyOf).map((option) => this.#closed(option, values, isWhole));
    return nullable ? { if: { type: "null" }, else: schema } : schema;
  }
}

const jsonOf = (message) => message?.content?.["application/json"];
