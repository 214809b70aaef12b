/** One job on one store, as a real process, through one fault. */
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { withTimeout } from "../../src/base/abort.ts";
import { run } from "../../tasks/support/process.ts";
import { start } from "../support/cli.ts";
import { never, until } from "../support/fixtures.ts";
import { tcpRelay } from "../support/relay.ts";
import { emptyStore } from "../support/stores.ts";
import { JOBS } from "./jobs.ts";

const PAUSE_AT_STEP = fileURLToPath(import.meta.resolve("./pause_at_step.ts"));

/** A wait that never ends fails the trial, and the stack of `place` says which one it was. */
function inTime<T>(work: Promise<T>, place = new Error("Gave up waiting here")) {
  return withTimeout(120_000, never, () => work).catch((error) => {
    throw error.name === "TimeoutError" ? place : error;
  });
}

/** Closing each resource has the same limit. */
class Resources extends AsyncDisposableStack {
  override use(resource) {
    const place = new Error("Gave up closing what was opened here");
    return this.adopt(resource, () => inTime(resource[Symbol.asyncDispose](), place));
  }
}

async function stage({ job: name, engine, servers }, resources: Resources, overlapping = false) {
  const addresses = { postgres: servers.postgres.address, clickhouse: servers.clickhouse.url };
  const store = resources.use(await inTime(emptyStore(engine, addresses)));
  const storeRelay = engine === "sqlite" ? undefined : resources.use(tcpRelay(() => Number(new URL(store.db).port)));
  const db = storeRelay?.through(store.db) ?? store.db;
  const job = await inTime(JOBS[name]({ store, resources, overlapping }));
  await inTime(run("cp", ["-r", store.dataDir, store.folder.at("backup")]));
  const processes = [];
  const launch = ({ dataDir = store.dataDir, ...options } = {}) => {
    processes.push(resources.use(start([...job.args, "--db", db, "--data-dir", dataDir], options)));
    return processes.at(-1);
  };
  return { store, storeRelay, server: servers[engine], job, launch, processes };
}

/** The kinds of step that an unbroken run takes, each with its count. */
export async function stepsOf(pairing) {
  await using resources = new Resources();
  const { job, launch } = await stage(pairing, resources);
  const { code, stderr } = await inTime(launch({ preload: PAUSE_AT_STEP }).done);
  assert.equal(code, 0, stderr);
  await inTime(job.assertDone());
  const kinds = Map.groupBy(stderr.matchAll(/^soak: (\w+)$/gm), ([, kind]) => kind);
  return Array.from(kinds, ([kind, all]) => [kind, all.length]).sort();
}

function describeEnd({ code, stderr }, allowed: number[]) {
  assert.ok(allowed.includes(code), `Exit ${code}: ${stderr}`);
  const cause = /^bitcensus: (.+)$/m.exec(stderr)?.[1];
  // A refusal is the product's own sentence, and no runtime's.
  if (code === 1) assert.match(cause ?? stderr, /^(Cannot|Stopped|Another|The|A|[\d,]+|\/\S+) /);
  assert.doesNotMatch(stderr, /Uncaught|^\s+at /m);
  return `exit ${code} ${cause ?? ""}`;
}

/** Returns how the struck process ended, or undefined if the fault did not take effect. */
export async function survive(pairing, { strike, ends = [0, 1], overlapping, movesGoal }, step, random) {
  await using resources = new Resources();
  const scene = await stage(pairing, resources, overlapping);
  const { job, store, launch, processes } = scene;
  const env = { PAUSE_ON: step.kind, PAUSE_AT: `${step.number}`, RESUME: store.folder.at("resume") };
  const process = launch({ preload: PAUSE_AT_STEP, env });
  let over = false;
  process.done.then(() => over = true);
  await until(() => over || process.seen.stderr.includes("soak: paused"), "the pause");
  if (over) return void assert.equal((await process.done).code, 0, process.seen.stderr);
  const resume = () => Deno.writeTextFile(env.RESUME, "");
  if (await inTime(strike({ ...scene, process, random, resume })) === false) return;

  const [first, ...others] = await inTime(Promise.all(processes.map(({ done }) => done)));
  const outcome = [describeEnd(first, ends), ...others.map((other) => describeEnd(other, [0, 1]))].join("; ");
  const claimsDone = first.code === 0 && !movesGoal && !job.leavesWork?.(first.stdout);
  await inTime(claimsDone ? job.assertDone() : job.assertWhole());
  const again = await inTime(launch().done);
  assert.equal(again.code, 0, `After ${outcome}: ${again.stderr}`);
  await inTime(job.assertDone());
  return outcome;
}
