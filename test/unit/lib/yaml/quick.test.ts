import { inspect } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createMemoryFile } from "../../../../src/git/snapshot.ts";
import { parseAsTyped } from "../../../../src/lib/yaml/as-typed.ts";
import { convertYamlTree, parseTree, parseValue } from "../../../../src/lib/yaml/parse.ts";
import { createQuickSchema, parseQuickly } from "../../../../src/lib/yaml/quick.ts";
import { parseState } from "../../../../src/review/discovery/helmfile/parse.ts";

const STRINGS_ONLY = createQuickSchema(() => undefined);
const isQuick = (text) => parseQuickly(text, STRINGS_ONLY) !== undefined;

/** The value with its keys in order, or the error. */
function describe(parse) {
  try {
    return inspect(parse(), { depth: null });
  } catch (error) {
    return error.message;
  }
}

function expectAgreement(text) {
  const document = { text, line: 1 };
  expect(describe(() => parseValue(document))).toBe(describe(() => convertYamlTree(parseTree(document), document)));
  // Only the full parser reports scalars.
  expect(describe(() => parseAsTyped(document))).toBe(describe(() => parseAsTyped(document, () => {})));
}

const DOCUMENTS = [
  "a:\n  b: 1\n  c:\n  - x\n  - y: 2\n    z: [1, a, {b: c}]\n",
  "a: |\n  x\n\n   y\nb: >-\n  p\n  q\n\n    r\n  s\n\nc: d\n",
  "- k: &x 'b\n    c'\n- *x\n- \"u\n\n  v\\\n  w\"\n",
  "k: a\n  b\n\n  c\nl: &x\n  m: {a: 1,\n   b: 2}\nn: *x\n",
  "\n# c\n- - a\n  - |+\n    t\n\n- k: v # c\n",
];
const PIECES = [
  ...["a", "c: ", "d:", "- ", "-", ": ", ":", "\n", "\n  ", "\n    ", "\n ", "\r\n", " ", "\t", "é", "\u00a0", "", ""],
  ...["[", "]", "{", "}", ",", '"', "'", '"q"', "\\", "\\n", "\\/", "#", " # c", "|", "|-", "|+", "|2", ">", ">+"],
  ...[
    "&x ",
    "*x",
    "? ",
    "!",
    "! ",
    "!!str ",
    "<<",
    "<<: ",
    "1",
    "0755",
    "1.0",
    "yes",
    "~",
    "%",
    "@",
    "...",
    "__proto__",
  ],
];
const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...PIECES));
const mistyped = fc
  .tuple(fc.constantFrom(...DOCUMENTS), fc.array(edit, { minLength: 1, maxLength: 3 }))
  .map(([document, edits]) =>
    edits.reduce((text, [seed, cut, piece]) => {
      const at = seed % (text.length + 1);
      return text.slice(0, at) + piece + text.slice(at + cut);
    }, document),
  );

test("ordinary documents take the quick way", () => {
  expect(DOCUMENTS.filter((text) => !isQuick(text))).toEqual([]);
});

test("whatever the quick parser takes, the full one reads alike", () => {
  fc.assert(fc.property(mistyped.filter(isQuick), expectAgreement), { numRuns: 1500 });
});

test.each([
  "- -\n-",
  "a:\n -\n-",
  " -\n-",
  "m: {\n}n: 1",
  "a: !\nb: ! &x\n",
  "a: !!str 1\n",
  "l: &x m: 1",
  "l: &x\n |\nn: *x",
  "l: &x {*x}",
  "a: &x [*x]",
  "b: >1\n  \n",
  "- |+\n\n ",
  '- "\\\n\n"',
  "a: 1\na: 2\n",
  "a: 2\n<<: {a: 1}\n",
  "1.10: 1.10\n",
  "a: [9007199254740993, 0755, 1_000, 12e3456, on, ~]\n",
])("the parsers agree on %j", expectAgreement);

test("aliases that expand past the limit are refused", () => {
  const levels = Array.from({ length: 8 }, (_, at) => `l${at + 1}: &l${at + 1}\n${`  - *l${at}\n`.repeat(10)}`);
  const text = `l0: &l0 a\n${levels.join("")}`;
  expect(() => parseValue({ text, line: 1 })).toThrow("over a million");
});

test("a helmfile reads the same through either parser", () => {
  const text = `templates:
  default: &default
    version: 1.10
    wait: True
    set: [{name: 1, value: 0755}]
releases:
  - <<: *default
    name: 007
    installed: yes
    values: [{version: 1.10, mode: 0755, size: .inf, none: ~, 1.50: a}]
`;
  const read = (content) => parseState(content, createMemoryFile("helmfile.yaml", content, undefined), "state");
  // A tab keeps a text from the quick parser.
  expect(read(text)).toEqual(read(`${text}#\t\n`));
  expect(read(text).releases).toEqual([
    {
      version: "1.10",
      wait: true,
      set: [{ name: "1", value: "0755" }],
      name: "007",
      installed: "yes",
      values: [{ version: 1.1, mode: 493, size: null, none: null, 1.5: "a" }],
    },
  ]);
});
