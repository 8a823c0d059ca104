import { expect, onTestFinished, test } from "vitest";
import { startBotFixture } from "../../support/bot-fixture.ts";
import { githubDriver } from "../../support/github/driver.ts";
import { REPLICAS } from "../../support/reviewed-request.ts";

test("a worker that remembers a repository's sources still sees where their tags are now", async () => {
  const fixture = await startBotFixture(await githubDriver());
  onTestFinished(() => fixture.stop());
  const { push, summaries } = await fixture.open(REPLICAS);
  expect((await summaries())[0].body).toContain("replicas");

  const { clone } = fixture.templates;
  const map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: late}\ndata: {size: '{{ .Values.replicas }}'}\n";
  await clone.git("tag", "--force", "v1.0.0", await clone.commit({ "charts/service/templates/late.yaml": map }));
  await clone.git("push", "--force", "origin", "v1.0.0");
  await fixture.actAndWait(() => push({ "apps/orders/prod.yaml": "replicas: 9\n" }));
  expect((await summaries())[0].body).toContain("ConfigMap/late");
});
