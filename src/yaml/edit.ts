import { type Document, isAlias, isMap, isNode, isScalar, parseDocument, Scalar, stringify } from "yaml";
import type { Json } from "../model/json.ts";
import { kubernetesOptions } from "./scalars.ts";

export type Key = string | number;

const QUOTED = {
  defaultStringType: "QUOTE_DOUBLE",
  defaultKeyType: "PLAIN",
  lineWidth: 0,
  compat: "yaml-1.1",
} as const;

/** Sets one value in a YAML text, as a splice where it can, so that comments, layout and line ends stay. Strings are quoted. */
export function withValue(text: string, at: readonly Key[], value: Json): string {
  const tree = parseDocument(text, kubernetesOptions());
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const asLines = (item: Json, indent: number): string =>
    stringify(item, QUOTED)
      .replace(/^(?=.)/gm, " ".repeat(indent))
      .replaceAll("\n", newline);
  const insert = (offset: number, lines: string): string =>
    `${text.slice(0, offset)}${/(^\uFEFF?|\n)$/.test(text.slice(0, offset)) ? "" : newline}${lines}${text.slice(offset)}`;

  let depth = at.length;
  while (depth > 0 && !tree.hasIn(at.slice(0, depth))) depth -= 1;
  const node = depth === 0 ? tree.contents : tree.getIn(at.slice(0, depth), true);
  const missing = at
    .slice(depth)
    .reduceRight((inner: Json, key): Json => (typeof key === "number" ? [inner] : { [key]: inner }), value);
  const [start = 0, end = 0] = (isNode(node) && node.range) || [];

  if (depth === at.length && (isScalar(node) || isAlias(node)) && (typeof value !== "object" || value === null)) {
    const single =
      isScalar(node) && node.type === Scalar.QUOTE_SINGLE && typeof value === "string" && !value.includes("\n");
    const written = single
      ? `'${value.replaceAll("'", "''")}'`
      : typeof value === "string"
        ? JSON.stringify(value)
        : String(value);
    const ending = /\r?\n$/.exec(text.slice(start, end))?.[0] ?? "";
    const [before, after] = [text.slice(0, start), text.slice(end)];
    return `${before}${before.endsWith(":") && start === end ? " " : ""}${written}${ending}${after.startsWith("#") && !ending ? " " : ""}${after}`;
  }
  if (depth === 0 && (node === null || (isScalar(node) && !node.value))) {
    return start === end
      ? insert(text.length, asLines(missing, 0))
      : `${text.slice(0, start)}${asLines(missing, 0).trimEnd()}${text.slice(end)}`;
  }
  if (depth < at.length && isMap(node) && !node.flow && !tree.hasIn([...at.slice(0, depth), "<<"])) {
    const indent = start - Math.max(text.lastIndexOf("\n", start - 1) + 1, text.startsWith("\uFEFF") ? 1 : 0);
    return insert(start + text.slice(start, end).replace(/(\n)\s*$/, "$1").length, asLines(missing, indent));
  }
  return reprinted(
    tree,
    isMap(node) && depth < at.length ? at.slice(0, depth + 1) : at.slice(0, depth),
    at,
    value,
    text,
  );
}

/** For shapes that no splice covers. Comments survive; spacing may not. */
function reprinted(tree: Document, replaced: readonly Key[], at: readonly Key[], value: Json, text: string): string {
  const nested = at.slice(replaced.length).reduceRight((inner: Json, key): Json => ({ [key]: inner }), value);
  const node = parseDocument(stringify(nested, QUOTED), kubernetesOptions()).contents;
  if (replaced.length > 0) tree.setIn(replaced, node);
  else tree.contents = node;
  const printed = tree.toString({ lineWidth: 0, flowCollectionPadding: false });
  return `${text.startsWith("\uFEFF") ? "\uFEFF" : ""}${text.includes("\r\n") ? printed.replaceAll("\n", "\r\n") : printed}`;
}
