import { expect, test } from "vitest";
import { parseCommand } from "../../../src/commands/parse.ts";

const promote = { name: "promote", service: "orders", environment: "prod" };

test.each([
  ["/leadline promote orders prod", promote],
  ["  /Leadline   PROMOTE orders\u00a0prod \r\n", promote],
  ["`/leadline promote orders prod`", promote],
  ["/leadline promote `orders` to `prod`", promote],
  ["Looks good.\n\n/leadline diff", { name: "diff" }],
  ["```\ncode\n```\n/leadline diff", { name: "diff" }],
  ["/leadline", { name: "help" }],
])("%j is a command", (body, command) => {
  expect(parseCommand(body)).toEqual(command);
});

test.each([
  "> /leadline promote orders prod",
  ">>>\n/leadline promote orders prod\n>>>",
  "```\n/leadline promote orders prod\n```",
  "````\n```\n/leadline promote orders prod\n```\n````",
  "    /leadline promote orders prod",
  "<!--\n/leadline promote orders prod\n-->",
  "Shall I /leadline promote orders prod?",
  "/leadliner help",
])("%j is none", (body) => {
  expect(parseCommand(body)).toBeUndefined();
});

test.each([
  ["/leadline promote orders prod\n/leadline promote billing prod", "a comment of its own"],
  ["/leadline dif", "Did you mean `/leadline diff`?"],
  ["/leadline dance", "`/leadline help` lists them"],
  ["/leadline promote orders", "Name a service and an environment"],
  ["/leadline promote orders prod 1.2.3", "Name a service and an environment"],
])("%j is answered with advice", (body, advice) => {
  expect(parseCommand(body)).toEqual({ name: "mistake", message: expect.stringContaining(advice) });
});
