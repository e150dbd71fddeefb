import { expect, test } from "vitest";
import { Blocked, errorFor, failuresBehind } from "../../../src/formats/reading/blocked.js";
import { Reading } from "../../../src/formats/reading/reading.js";
import { Tracked } from "../../../src/formats/reading/tracked.js";
import { ensure, refuse } from "../../../src/graph/errors.js";

const outer = { op: "Loop", name: "outer" };
const inner = { op: "Add", name: "inner" };

test("what a node builds takes its name, also after a node inside it has failed", () => {
  const reading = new Reading("node");
  const x = reading.b.input({ dtype: "float32", shape: [2] });
  const y = reading.node(outer, () => {
    reading.node(inner, () => refuse("no"));
    return reading.b.exp(x);
  });
  expect([y.producer.name, reading.b.origin]).toEqual(["outer", ""]);
});

test("a refusal is listed once, at the node that made it, however often that is read", () => {
  const reading = new Reading("node");
  const outcome = reading.node(outer, () => {
    reading.node(inner, () => refuse("no"));
    throw reading.node(inner, () => refuse("no"));
  });
  expect(outcome).toBeInstanceOf(Blocked);
  expect(reading.error().blockers).toEqual([{ op: "Add", node: "inner", reason: "no" }]);
});

test("only the failures behind a result are listed for it, the earliest first", () => {
  const reading = new Reading("node");
  const [first, unneeded] = ["first", "unneeded"].map((name) => reading.node({ op: "A", name }, () => refuse("no")));
  const last = reading.block({ op: "B", name: "last" }, unneeded.failure.error, [new Blocked([first])]);
  expect(errorFor(failuresBehind([last])).blockers.map(({ node }) => node)).toEqual(["first", "last"]);
});

test("a malformed node is named once, and a bug of ours passes untouched", () => {
  const reading = new Reading("layer");
  const nested = (translate) => () => reading.node(outer, () => reading.node(inner, translate));
  expect(nested(() => ensure(false, "it is odd"))).toThrow(/^The Add layer "inner" cannot be read: it is odd$/);
  expect(nested(() => undefined.shape)).toThrow(TypeError);
});

test("an entry has to be read, ignored or harmless", () => {
  const tracked = new Tracked("option", new Map(Object.entries({ a: 1, b: 2, c: 0, e: 4, d: 5 })));
  tracked.get("a");
  tracked.ignore("b");
  expect(() => tracked.refuseUnread((_, value) => value === 0)).toThrow("the options d, e are not supported");
  expect(() => tracked.refuseUnread((name) => name !== "e")).toThrow("the option e is not supported");
});
