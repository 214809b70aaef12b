/** `deno task soak --seed N [--faults N] [--only REGEX]`. With no arguments, it is the slice that every test run takes. */
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { SeededRandom } from "../../src/sim/random.ts";
import { ClickHouseServer } from "../../tasks/support/clickhouse_server.ts";
import { PostgresServer } from "../../tasks/support/postgres_server.ts";
import { TIPS } from "../support/chain.ts";
import { ENGINES } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";
import { FAULTS } from "./faults.ts";
import { JOBS } from "./jobs.ts";
import { statsAt } from "./oracle.ts";
import { stepsOf, survive } from "./trial.ts";

const CAMPAIGN = Deno.args.length > 0;
const { seed, faults, only } = parseArgs({
  args: Deno.args,
  options: {
    seed: { type: "string", default: "1" },
    faults: { type: "string", default: CAMPAIGN ? "500" : "15" },
    only: { type: "string", default: "" },
  },
}).values;
const DRAWS_MAX = 12;

/** Every job, store and fault that go together, in an order that spreads each early. */
function pairings(random: SeededRandom) {
  const pairs = Object.keys(JOBS).flatMap((job) => ENGINES.map((engine) => ({ job, engine })));
  return pairs.flatMap(({ job, engine }) =>
    Object.keys(FAULTS).filter((fault) => FAULTS[fault].applies?.(job, engine) ?? true)
      .map((fault) => ({ job, engine, fault, place: random.fraction() }))
      .sort((a, b) => a.place - b.place).map((each, round) => ({ ...each, round }))
  ).sort((a, b) => a.round - b.round);
}

Deno.test("the soak's oracle gives the recorded rows at every recorded tip", () => {
  for (const tip of TIPS) assert.deepEqual(statsAt(tip.hash), tip.stats.toSorted());
});

fullTest("after any fault the tables are whole, and the same command finishes the job", async (test) => {
  await using postgres = await PostgresServer.create(["fsync=off"]);
  await using clickhouse = await ClickHouseServer.create({ fsync: false });
  const servers = { postgres, clickhouse };
  const all = pairings(new SeededRandom(Number(seed)));
  const steps = new Map();
  for (let number = 0; number < Number(faults); number++) {
    const { job, engine, fault } = all[number % all.length];
    const name = `${number + 1}: ${job}, ${engine}, ${fault}`;
    if (!new RegExp(only).test(name)) continue;
    await test.step(name, async () => {
      const random = new SeededRandom(Number(seed) * 1_000_003 + number);
      if (!steps.has(job + engine)) steps.set(job + engine, await stepsOf({ job, engine, servers }));
      // A fault that comes too late to take effect does not count, and the next one comes sooner.
      for (let draw = 0; draw < DRAWS_MAX; draw++) {
        const [kind, count] = random.pick(steps.get(job + engine));
        const step = { kind, number: 1 + random.below(count / (1 + draw)) };
        const outcome = await survive({ job, engine, servers }, FAULTS[fault], step, random)
          .catch((cause) => Promise.reject(new Error(`At ${kind} step ${step.number} of ${count}`, { cause })));
        if (outcome !== undefined) return void (CAMPAIGN && console.log(`${kind} ${step.number}: ${outcome}`));
      }
      assert.fail("The fault never took effect");
    });
  }
});
