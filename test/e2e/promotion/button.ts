import { describe, expect, test } from "vitest";
import { type Now, play, REPLICAS, tagged, version } from "./play.ts";

export function describeButton(now: Now) {
  describe("the button", () => {
    test("has a preview; is held until the merge, commits once, and goes on down the chain", async () => {
      const staging = "# Keep me.\r\nimage:\r\n    tag: 1.5.0   # and me\r\n";
      const change = await play(now, { [version("dev")]: "image:\n  tag: 1.10\n" }, { [version("staging")]: staging });
      const [, preview] = (await change.summaries())[0].body.split("<summary>✅ Preview of this promotion</summary>");
      expect(preview).toMatch(/Changes in `orders-staging`.*\+ image: registry\.example\.com\/orders:1\.10\n/s);

      expect(await change.press()).toContain("Held: `orders` `1.10` to `staging` follows once this is merged");
      const early = now().stage.deliveries.at(-1);
      expect(await change.promotions()).toEqual([]);

      const reply = await change.merge();
      expect(reply).toMatch(/`writer` promoted `orders` `1\.10` from `dev` to `staging`\. \[`\w{7}`\]\(http/);
      expect(reply).toContain("Changes in **`orders-prod`**");
      await change.redeliver();
      await change.redeliver(early);
      expect(await change.fileOnMain(version("staging"))).toBe(staging.replace("1.5.0", '"1.10"'));
      expect(await change.promotions()).toEqual([
        expect.stringMatching(
          /^Promote orders 1\.10 to staging\n.*\nPromoted-By: writer\n.*Leadline-From: dev\n.*Leadline-Thread: http/s,
        ),
      ]);
      expect(await change.replies()).toHaveLength(2);

      await change.press();
      expect(await change.fileOnMain(version("prod"))).toBe('# What runs in prod.\nimage:\n  tag: "1.10"\n');
      expect(await change.button()).toBeUndefined();
    });

    test("a hold is cancelled when its version changes, by command, and when the request closes", async () => {
      const change = await play(now, { [version("dev")]: tagged("1.6.0") });
      await change.press();
      expect(await change.after(() => change.push(REPLICAS))).toContain("Held:");
      expect(await change.say("reader", "status")).toContain(
        "Held until this is merged: `orders` `1.6.0` to `staging`",
      );
      expect(await change.after(() => change.push({ [version("dev")]: tagged("1.6.1") }))).toMatch(
        /Cancelled: `orders` `1\.6\.0` to `staging`.*no longer brings that version/s,
      );

      expect(await change.say("writer", "promote staging")).toContain("Held: `orders` `1.6.1`");
      expect(await change.say("reader", "cancel")).toContain("`reader` may not write");
      expect(await change.say("writer", "cancel")).toContain("cancelled 1 waiting promotion");

      await change.press();
      expect(await change.after(() => change.request.close())).toMatch(/Cancelled: .*`1\.6\.1`.*closed unmerged/s);
      expect(await change.press()).toContain("closed unmerged");
      expect(await change.promotions()).toEqual([]);
    });

    test("pressed by two people at once, commits once", async () => {
      const change = await play(now, REPLICAS);
      const button = await change.button();
      await change.after(() =>
        Promise.all([change.request.press("writer", button), change.request.press("releaser", button)]),
      );
      expect(await change.promotions()).toHaveLength(1);
      expect(await change.fileOnMain(version("prod"))).toContain('"1.5.0"');
    });

    test("is refused once the values have moved, and a fresh one is offered", async () => {
      const change = await play(now, REPLICAS);
      await change.commitToMain({ [version("staging")]: tagged("1.5.1") });
      expect(await change.press()).toContain("they have changed since");
      expect(await change.promotions()).toEqual([]);
      expect(await change.press()).toContain("promoted `orders` `1.5.1`");
    });

    test("is worthless once someone has edited what it shows", async () => {
      const change = await play(now, REPLICAS);
      const button = await change.button();
      await change.request.edit(button, button.body.replace("Promote to prod", "Promote to staging"));
      expect(await change.press()).toContain("that button has been edited");
      expect(await change.promotions()).toEqual([]);
    });
  });
}
