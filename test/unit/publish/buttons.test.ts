import { expect, test } from "vitest";
import { Buttons, promotionIdOf, tickedLine } from "../../../src/publish/buttons.ts";

const offer = { request: "gitea:1:7", service: "orders", environment: "prod", digest: "d1", afterMerge: false };
const button = { offer, label: "Promote `orders`" };
const signedBy = (...signingSecrets) => new Buttons({ button: "checkbox", signingSecrets });
const line = signedBy("old").draw(button);
const ticked = line.replace("[ ]", "[x]");

test("a button is read back under its key, also during a rotation, and under no other", () => {
  expect(signedBy("old").read(ticked)).toEqual(button);
  expect(signedBy("new", "old").read(ticked)).toEqual(button);
  expect(signedBy("new").read(ticked)).toBeUndefined();
});

test("a button of format 1, as it stands in threads, still opens, and keeps its id", () => {
  expect(
    signedBy("old").read(
      "- [ ] Promote `orders` <!-- leadline:button v1 eyJyZXF1ZXN0IjoiZ2l0ZWE6MTo3Iiwic2VydmljZSI6Im9yZGVycyIsImVudmlyb25tZW50IjoicHJvZCIsImRpZ2VzdCI6ImQxIiwiYWZ0ZXJNZXJnZSI6ZmFsc2UsIm5vbmNlIjoiNzI4NmQ3YTAifQ.Qj9fsaja0C-D_Y5GAgIuNlQsZntMb2xvyI-K8rGTJJA -->",
    ),
  ).toEqual(button);
  expect(promotionIdOf(offer)).toBe("f074aa5570e4af41fdab3e99d7e6117e");
});

test("changing any one character of the label or payload voids it", () => {
  for (let index = "- [ ] ".length; index < line.length; index += 1) {
    const altered = `${line.slice(0, index)}${line[index] === "A" ? "B" : "A"}${line.slice(index + 1)}`;
    expect(signedBy("old").read(altered), altered).toBeUndefined();
  }
});

test.each([
  ["one box ticked", `a\n${line}\nb`, `a\n${ticked}\nb`, ticked],
  ["saved with other line ends", `a \n${line}\n`, `a\r\n${ticked}\r\n`, ticked],
  ["unticked", ticked, line, undefined],
  ["two boxes ticked", `${line}\n${line}`, `${ticked}\n${ticked}`, undefined],
  ["other text edited too", `a\n${line}`, `b\n${ticked}`, undefined],
  ["a ticked line pasted in", "a", `a\n${ticked}`, undefined],
  ["an ordinary task", "- [ ] test it", "- [x] test it", undefined],
])("an edit: %s", (_name, before, after, pressed) => {
  expect(tickedLine(before, after)).toBe(pressed);
});
