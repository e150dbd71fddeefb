// `npm run test:planted` plants 200 faults. PLANTED_FAULTS and PLANTED_SEED choose others.
import { expect, test } from "vitest";
import { campaign, type Outcome } from "./campaign.js";

const count = Number(process.env.PLANTED_FAULTS ?? 0);
const seed = Number(process.env.PLANTED_SEED ?? 1);

const small = { sourceNames: ["classifier", "detector"] };

function onOutcome({ description, effect, change, verified }: Outcome): void {
  process.stdout.write(`${verified ? "passed" : "failed"}  ${effect} (${change.toPrecision(2)})  ${description}\n`);
}

function tally(outcomes: readonly Outcome[], key: "kind" | "to") {
  const rows = {};
  for (const outcome of outcomes) {
    for (const name of [outcome[key], "all"]) {
      rows[name] ??= { changes: 0, "changes, failed": 0, slight: 0, "slight, failed": 0, none: 0, "none, failed": 0 };
      rows[name][outcome.effect]++;
      if (!outcome.verified) rows[name][`${outcome.effect}, failed`]++;
    }
  }
  return rows;
}

test("verify fails each planted fault that changes the answers, and passes each right conversion", async () => {
  const { outcomes, controls } = await (count ? campaign(count, seed, { onOutcome }) : campaign(8, seed, small));
  if (count) {
    console.table(tally(outcomes, "kind"));
    console.table(tally(outcomes, "to"));
    console.log(`${controls.filter(({ verified }) => verified).length} of ${controls.length} right conversions pass`);
  }
  expect(outcomes.filter(({ effect }) => effect === "changes").length).toBeGreaterThan(outcomes.length / 2);
  expect(outcomes.filter(({ effect, verified }) => effect === "changes" && verified)).toEqual([]);
  expect(controls.filter(({ verified }) => !verified)).toEqual([]);
}, 3_600_000);
