import { expect, onTestFinished, test } from "vitest";
import { BlobReader } from "../../../src/git/blobs.ts";
import { Git } from "../../../src/git/command.ts";
import { repositoryWith } from "../../support/review.ts";

test("a missing path with a number in it does not disturb the next read", async () => {
  const { folder } = await repositoryWith({ "a.yaml": "a: 1\n" });
  const blobs = new BlobReader(new Git(folder, process.env));
  onTestFinished(() => blobs.close());
  const read = await Promise.all(["main:my app 2 eu/prod.yaml", "main:a.yaml"].map((name) => blobs.read(name)));
  expect(read.map(String)).toEqual(["missing", "a: 1\n"]);
});
