import { posix } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { resolveInTree } from "../../../src/lib/paths.ts";

const path = (...segments: string[]) =>
  fc.array(fc.constantFrom(...segments), { maxLength: 4 }).map((all) => all.join("/"));

test("a path is resolved as Node would, unless it leaves the tree", () => {
  const agrees = fc.property(path("a", "b.c", ".d"), path("..", "..", ".", "e", "f.yaml", ""), (folder, relative) => {
    const joined = posix.join(folder || ".", relative).replace(/\/$/, "");
    if (relative.startsWith("/") || /^\.\.(\/|$)/.test(joined))
      expect(() => resolveInTree(folder, relative)).toThrow("outside the repository");
    else expect(resolveInTree(folder, relative)).toBe(joined === "." ? "" : joined);
  });
  fc.assert(agrees, { numRuns: 2000 });
});
