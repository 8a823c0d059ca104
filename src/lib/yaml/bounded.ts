import { Composer, type CST, type Document, Lexer, Parser, type parseDocument, YAMLParseError } from "yaml";
import { MAX_YAML_DEPTH, MAX_YAML_TOKENS } from "../limits.ts";
import { formatNumber } from "../text.ts";

export type Options = Parameters<typeof parseDocument>[1];

export const TOO_DEEP = `Values nest over ${MAX_YAML_DEPTH} deep`;

/**
 * Like `parseDocument`, but past a limit it stops at once, and gives an empty document with that error. The library
 * would recurse until the stack is full, where V8 can end the whole process.
 */
export function parseBounded(
  text: string,
  options: Options,
  lexemes: Iterable<string> = new Lexer().lex(text),
  maxTokens = MAX_YAML_TOKENS,
): Document.Parsed {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let count = 0;
  for (const lexeme of lexemes) {
    for (const token of parser.next(lexeme)) tokens.push(token);
    // Beside the collections, the stack holds the document and a scalar.
    const isTooDeep = parser.stack.length > MAX_YAML_DEPTH + 2;
    if (!isTooDeep && ++count <= maxTokens) continue;
    const cause = isTooDeep ? TOO_DEEP : `The document has over ${formatNumber(maxTokens)} words and signs`;
    const emptyDocument = compose([], "", options);
    emptyDocument.errors.push(new YAMLParseError([parser.offset, parser.offset], "RESOURCE_EXHAUSTION", cause));
    return emptyDocument;
  }
  return compose([...tokens, ...parser.end()], text, options);
}

function compose(tokens: readonly CST.Token[], text: string, options: Options): Document.Parsed {
  const [first, second] = new Composer(options).compose(tokens, true, text.length);
  // `forceDoc` is set, so there is always a first document.
  const document = first as Document.Parsed;
  if (second) {
    const [start, end] = second.range;
    document.errors.push(new YAMLParseError([start, end], "MULTIPLE_DOCS", "A second document starts here"));
  }
  return document;
}
