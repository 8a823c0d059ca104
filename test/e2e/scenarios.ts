import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { exampleFiles } from "../../demo/work-tree.ts";
import type { ForgeDriver } from "../support/forge-driver.ts";
import { type Stage, startStage } from "../support/stage.ts";

const version = (environment: string) => `apps/orders/versions/${environment}.yaml`;
const tagged = (tag: string) => `image:\n  tag: "${tag}"\n`;
const PUBLIC_URL = "https://bot.example.com/leadline";
const REPLICAS = { "apps/orders/prod.yaml": "replicas: 8\n" };

/** What the bot does alike on every forge. In the example, dev and staging run 1.5.0 and prod runs 1.4.0. */
export function describeBot(startForge: () => Promise<ForgeDriver>) {
  let forge: ForgeDriver;
  let stage: Stage;
  beforeAll(async () => {
    forge = await startForge();
    stage = await startStage(forge, { LEADLINE_PUBLIC_URL: PUBLIC_URL });
  });
  afterAll(() => stage?.stop());

  const press = async (change, person = "writer") =>
    stage.settle(async () => change.request.press(person, await change.button()));
  const say = async (change, person, body) => {
    await stage.settle(() => change.request.comment(person, body));
    return (await change.replies()).at(-1)?.body;
  };

  describe("reviews", () => {
    test("one comment, edited in place; an inline comment, once and while it holds; and a check", async () => {
      const change = await stage.open(exampleFiles("change"));
      const [summary] = await change.summaries();
      expect(summary.body).toContain("## ⚠️ Apply 1 CRD first: `helm upgrade` will skip it");
      expect(summary.body).toContain("+ image: registry.example.com/orders:1.6.0");
      expect(summary.body).toContain("| `orders` | `1.5.0` → **`1.6.0`** | `1.5.0` | `1.4.0` |");
      expect(await change.request.check(change.head)).toEqual({
        state: "passed",
        title: "Apply 1 CRD first: helm upgrade will skip it",
      });

      const link = /\[full report\]\((\S+)\)/.exec(summary.body)[1].replace(PUBLIC_URL, stage.bot.url);
      const report = await fetch(link);
      expect(await report.text()).toContain("orders:1.6.0");
      expect(Object.fromEntries(report.headers)).toMatchObject({
        "content-type": "text/html; charset=utf-8",
        "cache-control": "no-store",
        "referrer-policy": "no-referrer",
        "x-robots-tag": "noindex, nofollow",
      });
      expect((await fetch(link.replace(/\.(\d+)\.([\w-]+)$/, ".9$1.$2"))).status).toBe(404);

      await stage.settle(() => change.push(REPLICAS));
      const replaced = await fetch(link);
      expect([replaced.status, await replaced.text()]).toEqual([410, expect.stringContaining("`/leadline diff`")]);
      expect(await change.summaries()).toEqual([{ ...summary, body: expect.stringContaining("+ replicas: 8") }]);
      expect(await change.request.inlineComments()).toEqual([
        {
          path: "charts/sensor/crds/widget.yaml",
          line: 24,
          body: expect.stringContaining("kubectl apply --server-side"),
        },
      ]);

      const crd = "charts/sensor/crds/widget.yaml";
      const inlineWith = async (example) => {
        await stage.settle(() => change.push({ [crd]: exampleFiles(example)[crd] }));
        return (await change.request.inlineComments()).map(({ body }) => body);
      };
      expect(await inlineWith("gitops")).toEqual([]);
      expect(await inlineWith("change")).toEqual([expect.stringContaining("leadline:inline")]);
      if (!change.request.replyInline) return;
      await change.request.replyInline("reader", "Is that so?");
      expect(await inlineWith("gitops")).toEqual([expect.stringContaining("No longer reported"), "Is that so?"]);
    });

    test("no comment while no target is touched, whatever a stranger's comment claims to be", async () => {
      const change = await stage.open({ "README.md": "Hello\n" });
      expect(await change.botComments()).toEqual([]);
      expect(await change.request.check(change.head)).toEqual({ state: "passed", title: "No target is affected" });

      const forged = "<!-- leadline:summary v1 -->\n\nAll is well";
      await change.request.comment("reader", forged);
      await stage.settle(() => change.push(REPLICAS));
      expect(await change.summaries()).toHaveLength(1);
      expect((await change.request.comments())[0]).toMatchObject({ byBot: false, body: forged });
    });

    test("a render that fails turns the check red, and what it prints stays text", async () => {
      const change = await stage.open({ "charts/sensor/templates/bad.yaml": '{{ fail "no\\n/close\\n@everyone" }}\n' });
      const [{ body }] = await change.summaries();
      expect(body).toContain("`no /close @everyone`");
      expect(await change.request.check(change.head)).toEqual({ state: "failed", title: "sensor does not render" });
    });

    test("a mistake in the target branch's settings is explained", async () => {
      const change = await stage.open(REPLICAS, { ".leadline.yaml": "\nkubVersion: '1.33'\n" });
      expect((await change.summaries())[0].body).toContain("`.leadline.yaml:2`: `kubVersion` is not a setting");
      expect((await change.request.check(change.head))?.state).toBe("failed");
    });

    test("another repository is read only where the operator allows it", async () => {
      const change = await stage.open(REPLICAS, {}, "stranger");
      const [{ body }] = await change.summaries();
      expect(body).toMatch(/The bot may not read `127\.0\.0\.1\/(gitlab\/)?acme\/templates`/);
      expect(body).not.toContain("Deployment");
    });
  });

  describe("the button", () => {
    test("waits for the merge, commits once, and goes on down the chain", async () => {
      const staging = "# Keep me.\r\nimage:\r\n    tag: 1.5.0   # and me\r\n";
      const change = await stage.open({ [version("dev")]: "image:\n  tag: 1.10\n" }, { [version("staging")]: staging });
      await press(change);
      expect((await change.replies()).at(-1)?.body).toContain("Merge it first");
      const early = stage.deliveries.at(-1);

      await change.request.merge();
      await stage.deliver(early);
      await stage.idle();
      expect(await change.promotions()).toEqual([]);

      await press(change);
      await stage.deliver(stage.deliveries.at(-1));
      await stage.idle();
      expect(await change.fileOnMain(version("staging"))).toBe(staging.replace("1.5.0", '"1.10"'));
      expect(await change.promotions()).toEqual([
        expect.stringMatching(/^Promote orders 1\.10 to staging\n.*\nPromoted-By: writer\n/s),
      ]);
      const replies = await change.replies();
      expect(replies).toHaveLength(2);
      expect(replies[1].body).toMatch(
        /`writer` promoted `orders` `1\.10` from dev to \*\*staging\*\*: \[`\w{7}`\]\(http/,
      );

      expect((await change.button())?.id).toBe(replies[1].id);
      await press(change);
      expect(await change.fileOnMain(version("prod"))).toBe('# What runs in prod.\nimage:\n  tag: "1.10"\n');
      expect(await change.button()).toBeUndefined();
    });

    test("pressed by two people at once, commits once", async () => {
      const change = await stage.open(REPLICAS);
      const button = await change.button();
      await stage.settle(() =>
        Promise.all([change.request.press("writer", button), change.request.press("releaser", button)]),
      );
      expect(await change.promotions()).toHaveLength(1);
      expect(await change.fileOnMain(version("prod"))).toContain('"1.5.0"');
    });

    test.each(["staging", "prod"])(
      "is refused once %s's version has moved, and a fresh one is offered",
      async (environment) => {
        const moved = {
          [version("dev")]: tagged(environment === "prod" ? "1.5.0" : "1.5.1"),
          [version(environment)]: tagged("1.5.1"),
        };
        const change = await stage.open(REPLICAS);
        await change.commitToMain(moved);
        await press(change);
        const [reply] = await change.replies();
        expect(reply.body).toContain("they have changed since");
        expect(await change.promotions()).toEqual([]);
        expect(await change.button()).toEqual(reply);
      },
    );

    test("is worthless once someone has edited what it shows", async () => {
      const change = await stage.open(REPLICAS);
      const button = await change.button();
      await change.request.edit(button, button.body.replace("from staging to prod", "from dev to staging"));
      await press(change);
      expect((await change.replies())[0].body).toContain("that button has been edited");
      expect(await change.promotions()).toEqual([]);
    });

    test("of a request that was closed unmerged commits nothing", async () => {
      const change = await stage.open({ [version("dev")]: tagged("9.9.9") });
      await change.request.close();
      await press(change);
      expect((await change.replies())[0].body).toContain("closed unmerged");
      expect(await change.promotions()).toEqual([]);
    });
  });

  describe("commands", () => {
    test("help, diff, and a typo", async () => {
      const change = await stage.open(REPLICAS);
      expect(await say(change, "reader", "/leadline help")).toContain("`/leadline promote <service> <env>`");
      expect(await say(change, "reader", "/leadline promot orders prod")).toContain(
        "Did you mean `/leadline promote`?",
      );

      await change.commitToMain({ "apps/orders/staging.yaml": "replicas: 3\n", [version("prod")]: tagged("1.4.1") });
      expect(await say(change, "reader", "/leadline diff")).toContain("Reviewing again");
      expect(await change.summaries()).toEqual([
        expect.objectContaining({ body: expect.stringContaining("| `1.4.1` |") }),
      ]);

      const unchanged = await change.summaries();
      await say(change, "reader", "/leadline diff");
      expect(await change.summaries()).toEqual(unchanged);
    });

    test("promote checks rights at that moment, and commits once however often it is delivered", async () => {
      const change = await stage.open(REPLICAS);
      expect(await say(change, "reader", "/leadline promote orders prod")).toContain("`reader` may not write");
      await change.demote("releaser");
      expect(await say(change, "releaser", "/leadline promote orders prod")).toContain("`releaser` may not write");
      expect(await say(change, "writer", "/leadline promote ../orders prod")).toContain("There is no service");
      expect(await change.promotions()).toEqual([]);

      expect(await say(change, "writer", "`/Leadline  Promote Orders PROD`")).toContain("promoted `orders` `1.5.0`");
      expect(await change.button()).toBeUndefined();
      const delivery = stage.deliveries.at(-1);
      await change.commitToMain({ [version("prod")]: tagged("1.4.0") });
      await stage.deliver(delivery);
      await stage.idle();
      expect(await change.promotions()).toHaveLength(1);
      expect(await change.replies()).toHaveLength(4);
    });

    test("promote keeps to an environment's promoters, and creates a missing file", async () => {
      const settings = "environments: [dev, staging, {name: prod, promoters: ['@acme/sre']}]\n";
      const change = await stage.open(
        { "README.md": "Hello\n" },
        { ".leadline.yaml": settings, [version("prod")]: null },
      );
      expect(await say(change, "writer", "/leadline promote orders prod")).toContain(
        "`writer` may not promote to `prod`",
      );
      expect(await say(change, "releaser", "/leadline promote orders prod")).toContain("`releaser` promoted");
      expect(await change.fileOnMain(version("prod"))).toBe(tagged("1.5.0"));
    });

    test("promote says to merge first, and says when the branch is protected", async () => {
      const change = await stage.open({ [version("dev")]: tagged("1.6.0") });
      expect(await say(change, "writer", "/leadline promote orders staging")).toContain("Merge it first");
      await change.protectMain();
      expect(await say(change, "writer", "/leadline promote orders prod")).toContain(
        "`main` is protected against the bot",
      );
      expect(await change.promotions()).toEqual([]);
    });
  });

  describe("webhooks", () => {
    test("one that the forge did not sign is refused, and nothing is queued", async () => {
      await stage.open(REPLICAS);
      const { headers, body } = stage.deliveries.at(-1);
      const forged = Object.entries(headers).map(([name, value]) => [
        name,
        /signature|token/.test(name) ? value.replace(/.(=?)$/, "_$1") : value,
      ]);
      const queued = () => stage.bot.log.filter((line) => line.includes('"msg":"queued"')).length;
      const before = queued();
      expect((await stage.deliver({ headers: Object.fromEntries(forged), body })).status).toBe(401);
      expect((await stage.deliver({ headers: {}, body })).status).toBe(401);
      expect((await stage.deliver({ headers, body })).status).toBe(202);
      await stage.idle();
      expect(queued()).toBe(before + 1);
    });

    test("no credential has reached the log or the queue", async () => {
      const jobs = await Promise.all(stage.queues.map((queue) => queue.getJobs()));
      const seen = `${stage.bot.log.join("\n")}${JSON.stringify(jobs)}`;
      expect(seen).toContain("job done");
      for (const secret of forge.secrets) expect(seen).not.toContain(secret);
    });
  });
}
