import { expect, test } from "vitest";
import { chart, reviewChange } from "../support/review.ts";

test("a chart is a target with no configuration", async () => {
  const { changes, findings } = await reviewChange(chart(), { "charts/web/values.yaml": "replicas: 2\ntag: '1.27'\n" });
  expect(changes).toEqual(["web: Deployment/web spec.replicas 1 -> 2"]);
  expect(findings).toEqual([]);
});
