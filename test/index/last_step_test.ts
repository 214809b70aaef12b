/** A build works, or is refused before its scan. Either way, earlier work is kept. */
import assert from "node:assert/strict";
import { series } from "../../mod.ts";
import { run } from "../../tasks/support/process.ts";
import { assertIndexAt, jobFlags, recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { until } from "../support/fixtures.ts";
import { serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";

const support = (name: string) => new URL(`../support/${name}.ts`, import.meta.url).pathname;
const onDisk = (refused: string) => ({ preload: support("refusing_disk"), env: { REFUSED: refused } });

Deno.test("a disk without links or locks is refused at once and by doctor, and a share's other limits are borne", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const build = ["index", "--full", ...jobFlags(store, node)];
  for (
    const [refused, reason] of [["links", /refuses the symbolic link.*another disk/s], [
      "locks",
      /No locks available.*local/s,
    ]]
  ) {
    const [doctor, index] = [
      await cli(["doctor", ...jobFlags(store, node)], onDisk(refused)),
      await cli(build, onDisk(refused)),
    ];
    assert.deepEqual([doctor.code, index.code], [1, 1]);
    for (const said of [doctor.stdout, index.stderr]) assert.match(said, reason);
    assert.equal((await runIndex(store, node, { status: true })).unfinished_build, null);
  }
  await runIndex(store, node, { full: true });
  node.chain = TIPS[1].chain;
  const { code, stderr } = await cli(build, onDisk("modes,folder sync,removal"));
  assert.match(`${code} ${stderr}`, /^0 .*could not be removed: Device or resource busy/s);
  await assertIndexAt(store, TIPS[1]);
});

Deno.test("other flags than a scan's are refused, and the scan is kept", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await runIndex(store, node, { scanOnly: true });
  await assert.rejects(runIndex(store, node, { full: true, history: true }), /Finish it without --history/);
  await assert.rejects(
    runIndex(store, node, { full: true, workDir: store.folder.at("other") }),
    /has its files in .*index-buckets/,
  );
  const killed = { preload: support("kill_at_commit"), env: { KILL_AT: "3", KILL_ON: "remove" } };
  assert.equal((await cli(["index", "--fold-only", ...jobFlags(store, node)], killed)).code, 137);
  const db = `sqlite:${store.folder.at("other.sqlite")}`;
  await assert.rejects(runIndex(store, node, { full: true, db }), /partly loaded into .*results.index.sqlite/);
  assert.equal((await runIndex(store, node, { full: true, workers: 1, memory: 64 })).build.blocks_scanned, 0);
  await assertIndexAt(store, TIPS[0]);
});

Deno.test("with history a build takes a source that has the ages, and none may drop them", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const ages = async () => (await series("chain_day_ages", { db: store.db, dataDir: store.dataDir })).items;
  assert.equal((await runIndex(store, node, { full: true })).source, "rest");
  assert.equal((await runIndex(store, node, { full: true, history: true })).source, "rpc");
  const before = await ages();
  await assert.rejects(runIndex(store, node, { full: true, source: "rest" }), /would lose them/);
  await runIndex(store, node, { full: true });
  assert.deepEqual([before.length > 0, await ages()], [true, before]);
});

Deno.test("an idle server lets go of an index that a rebuild has replaced", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await runIndex(store, node, { full: true, tipMargin: 0 });
  await using site = await serving(store.flags);
  const address = TIPS[0].stats[0].split(",")[0], old = Deno.realPathSync(store.folder.at("results.index.sqlite"));
  for (const path of ["/", `/v1/address/${address}`]) await site.get(path);
  await site.get("/v1/addresses", { method: "POST", body: `["${address}"]` });
  const isHeld = async () => (await run("sh", ["-c", `ls -l /proc/${site.pid}/fd || true`])).includes(old);
  assert.ok(await isHeld());
  await runIndex(store, node, { full: true, tipMargin: 0 });
  await until(async () => !await isHeld());
  assert.equal((await site.get(`/v1/address/${address}`)).status, 200);
});
