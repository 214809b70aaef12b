/** The manual's recipe for a new figure, followed in a copy of the checkout. */
import assert from "node:assert/strict";
import { CHECKOUT, run } from "../../tasks/support/process.ts";
import { jobFlags, runIndex } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { DatedChain, nodeOf } from "../support/dated_chain.ts";
import { scratch } from "../support/fixtures.ts";
import { replay } from "../support/replay.ts";
import { serving } from "../support/site.ts";
import { emptyStore, ENGINES } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const RECIPE = Deno.readTextFileSync(`${CHECKOUT}/docs/architecture.md`).split("### Adding one")[1].split("\n## ")[0]
  .replace(/^ {3}/gm, "");
const blocksOf = (language: string) =>
  Array.from(RECIPE.matchAll(new RegExp("```" + language + "\n(.*?)```", "gs")), ([, text]) => text);

/** Beside the manual's count, one column of each other fold. */
const MORE_COLUMNS = `
  paid_sat: { type: "bigint", nullable: true, since: 4, fold: "sum", when: RECEIVED },
  first_spent: { type: "int", nullable: true, since: 4, fold: "min", when: SENT },
  last_paid: { type: "int", nullable: true, since: 4, fold: "max", when: RECEIVED },
} as const`;
const COLUMNS = ["outputs", "paid_sat", "first_spent", "last_paid"];

function followRecipe(copy) {
  const edit = (path: string, from: string, to: string) => {
    const text = Deno.readTextFileSync(copy.at(path));
    assert.ok(text.includes(from), `${path} lacks: ${from}`);
    copy.write(path, text.replace(from, to));
  };
  for (const text of blocksOf("ts")) copy.write(/^\/\/ (.*)/.exec(text)[1], text);
  for (const hunk of blocksOf("diff")[0].split("@@\n")) {
    const without = (sign: string) =>
      hunk.trimEnd().split("\n").filter((line) => line[0] !== sign).map((line) => line.slice(1)).join("\n");
    edit("src/figures/catalog.ts", without("+"), without("-"));
  }
  edit("src/figures/addresses/outputs.ts", "} as const", MORE_COLUMNS);
  edit("src/figures/addresses/outputs.ts", "{ RECEIVED }", "{ RECEIVED, SENT }");
}

/** By address, the added columns as of the last of `blocks`. */
function columnsOf(blocks) {
  const [coins, rows] = [new Map(), new Map()];
  const rowOf = ({ address }) =>
    rows.getOrInsert(address, { outputs: 0, paid_sat: 0, first_spent: null, last_paid: null });
  blocks.forEach(({ transactions }, height) => {
    for (const { inputs, outputs } of transactions) {
      for (const id of inputs) rowOf(coins.get(id)).first_spent ??= height;
      for (const coin of outputs) {
        const row = rowOf(coin);
        coins.set(coin.id, coin);
        Object.assign(row, { outputs: row.outputs + 1, paid_sat: row.paid_sat + coin.value, last_paid: height });
      }
    }
  });
  rows.delete(undefined);
  return rows;
}

function spentByDay(blocks) {
  return replay(blocks).chain_days.map((line) => {
    const [day, first, last] = line.split(",");
    const transactions = blocks.slice(Number(first), Number(last) + 1).flatMap((block) => block.transactions);
    return [day, transactions.flatMap(({ inputs }) => inputs).length];
  });
}

async function exercise(copy, engine: string) {
  await using store = await emptyStore(engine);
  const start = () => new DatedChain().grow(30, 1);
  const [built, followed, shallow, deep] = [
    start().grow(6, 2),
    start().grow(6, 2).grow(3, 3).grow(5, 4),
    start().grow(6, 2).grow(3, 3).grow(6, 5),
    start().grow(18, 6),
  ];
  await using node = nodeOf(built, followed, shallow, deep);
  const ask = async (...args: string[]) => {
    const { code, stderr, stdout } = await cli(args, { checkout: copy.path });
    assert.equal(code, 0, stderr);
    return JSON.parse(stdout);
  };
  const index = ({ chain }, ...flags: string[]) => {
    node.chain = chain.hashes;
    return ask("index", ...flags, "--source", "rpc", "--workers", "1", ...jobFlags(store, node));
  };
  const series = () => ask("series", "coins_spent", "--network", "regtest", ...store.flags);
  const assertColumns = async ({ blocks }) => {
    const rows = await store.sql(`SELECT address, ${COLUMNS} FROM address_stats`);
    const lines = (all) => all.map((row) => Object.values(row).join()).sort();
    assert.deepEqual(lines(rows), lines(Array.from(columnsOf(blocks), ([address, row]) => ({ address, ...row }))));
  };
  const [busiest] = [...columnsOf(start().blocks)].sort((a, b) => b[1].outputs - a[1].outputs)[0];
  const at = async (height: number) => {
    const totals = await ask("address", busiest, "--at", `${height}`, "--network", "regtest", ...store.flags);
    return Object.fromEntries(COLUMNS.map((name) => [name, totals[name]]));
  };

  // An index that was built without them lacks their past, so they stay unknown.
  await runIndex(store, node, { full: true, history: true, source: "rpc", tipMargin: 0, workers: 1 });
  await index(deep, "--incremental");
  const { items, note } = await series();
  assert.deepEqual([...new Set(items.map(({ coins_spent }) => coins_spent))], [null]);
  assert.match(note, /built without coins_spent. Run: bitcensus index --full/);
  assert.deepEqual(Object.values(await at(25)), [null, null, null, null]);

  await index(built, "--full", "--tip-margin", "0");
  // The first reorg is undone from the undo data, and the second reaches below the build.
  for (const chain of [followed, shallow, deep]) {
    await index(chain, "--incremental");
    await assertColumns(chain);
    assert.deepEqual(
      (await series()).items.map(({ period, coins_spent }) => [period, coins_spent]),
      spentByDay(chain.blocks),
    );
  }
  for (const height of [25, 40]) {
    assert.deepEqual(await at(height), columnsOf(deep.blocks.slice(0, height + 1)).get(busiest));
  }
  if (engine !== "sqlite") return;

  await using server = await serving(["--network", "regtest", ...store.flags], { checkout: copy.path });
  assert.match(
    (await server.get("/coins/activity")).text,
    /Coins spent.*Defined as coins spent in the day; shown added up/s,
  );
  assert.equal(
    (await server.get("/v1/series/coins_spent")).json.items.at(-1).coinsSpent,
    spentByDay(deep.blocks).at(-1)[1],
  );
  const { json } = await server.get(`/v1/address/${busiest}?at=25`);
  assert.equal(json.outputs, columnsOf(deep.blocks.slice(0, 26)).get(busiest).outputs);

  // Without history, the added last height is looked up in the node.
  Deno.removeSync(store.folder.at("results.index.sqlite"));
  await index(followed, "--full", "--tip-margin", "0");
  await index(deep, "--incremental");
  await assertColumns(deep);
}

fullTest(
  "a figure and a column that are added as the manual says are built, followed, undone and read",
  async (test) => {
    using copy = scratch();
    await run(
      "cp",
      ["-r", "mod.ts", "deno.json", "deno.lock", "src", "schema", "tasks", "docs", "systemd", copy.path],
      { cwd: CHECKOUT },
    );
    followRecipe(copy);
    await run(Deno.execPath(), ["check", "mod.ts"], { cwd: copy.path });
    await run(Deno.execPath(), ["task", "reference"], { cwd: copy.path });
    assert.match(
      Deno.readTextFileSync(copy.at("docs/tables.md")),
      /`coins_spent` \| bigint or null \| coins spent in the day/,
    );
    for (const engine of ENGINES) await test.step(engine, () => exercise(copy, engine));
  },
);
