import assert from "node:assert/strict";
import { jobFlags, TIPS } from "../support/chain.ts";
import { cli, start } from "../support/cli.ts";
import { assertRichAt, coinNode, runRich, snapshotOf } from "../support/coins.ts";
import { until } from "../support/fixtures.ts";
import { emptyStore, postgresRelay } from "../support/stores.ts";
import { SimulatedRpcError } from "../../src/sim/node.ts";
import { bundle } from "../../tasks/compile.ts";
import { confined, findProgram, installDebianPackages, run } from "../../tasks/support/process.ts";

const namesIn = (folder: string) => Array.from(Deno.readDirSync(folder), ({ name }) => name).sort();

async function setUp(engine = "sqlite") {
  const store = await emptyStore(engine);
  const node = coinNode();
  const snapshotDir = store.folder.at("dumps");
  Deno.mkdirSync(snapshotDir);
  const flags = ["rich-list", ...jobFlags(store, node), "--snapshot-dir", snapshotDir];
  return {
    ...{ store, node, snapshotDir, flags },
    async [Symbol.asyncDispose]() {
      await node[Symbol.asyncDispose]();
      await store[Symbol.asyncDispose]();
    },
  };
}

Deno.test("only the files that the job caused are removed, an unfinished one too", async () => {
  await using box = await setUp();
  const { store, node, snapshotDir } = box;
  const others = ["bitcensus-utxo-0123456789abcdef.dat", "utxo.dat", "utxo.dat.incomplete"];
  for (const name of others) store.folder.write(`dumps/${name}`, "someone else's");
  const dump = node.methods.dumptxoutset;
  node.methods.dumptxoutset = (path: string) => {
    Deno.writeTextFileSync(`${path}.incomplete`, "half");
    throw new SimulatedRpcError(-32603, "Error closing file");
  };
  await assert.rejects(runRich(store, node, { snapshotDir }), /Error closing file/);
  assert.deepEqual(namesIn(snapshotDir), others);
  node.methods.dumptxoutset = dump;
  const { snapshot } = await runRich(store, node, { snapshotDir, keep: true });
  await runRich(store, node, { snapshotDir });
  assert.deepEqual(namesIn(snapshotDir), [...others, snapshot.path.split("/").at(-1)].sort());
  await assert.rejects(runRich(store, node, { snapshotDir, minFree: 1e9 }), /the snapshot needs about/);
  assert.equal(node.dumps.length, 2);
});

Deno.test("a run killed while the node writes waits for that dump, and asks for no other", async () => {
  await using box = await setUp();
  const { store, node, snapshotDir, flags } = box;
  const [asked, answered] = [Promise.withResolvers(), Promise.withResolvers()];
  node.methods.dumptxoutset = (path: string) => {
    Deno.writeFileSync(`${path}.incomplete`, Deno.readFileSync(snapshotOf(TIPS[0])));
    node.dumps.push(path);
    asked.resolve(path);
    return answered.promise;
  };
  await using first = start(flags);
  const path = await asked.promise;
  await first.kill("SIGKILL");
  answered.resolve({});
  node.intercept = (what) => {
    if (what !== "getblockcount") return;
    node.intercept = undefined;
    setTimeout(() => Deno.renameSync(`${path}.incomplete`, path), 300);
  };
  const { json } = await cli(flags);
  assert.deepEqual([json.snapshot.origin, node.dumps.length, namesIn(snapshotDir)], ["earlier dump", 1, []]);
  await assertRichAt(store, TIPS[0]);
});

Deno.test("a dump outlives a store outage, unless its block has gone stale", async () => {
  await using box = await setUp("postgres");
  const { store, node, snapshotDir } = box;
  await using relay = postgresRelay(store.db);
  const failAtPublish = async () => {
    node.intercept = (what) => what === "gettxoutsetinfo" ? relay.cut() : undefined;
    await assert.rejects(runRich(store, node, { snapshotDir, db: relay.db }), /Cannot use postgres/);
    [node.intercept, relay.up] = [undefined, true];
  };
  await failAtPublish();
  node.chain = TIPS[1].chain;
  assert.equal((await runRich(store, node, { snapshotDir })).snapshot.origin, "earlier dump");
  await assertRichAt(store, TIPS[0]);
  await failAtPublish();
  node.chain = TIPS[2].chain;
  assert.equal((await runRich(store, node, { snapshotDir })).snapshot.origin, "new dump");
  await assertRichAt(store, TIPS[2]);
  assert.deepEqual(namesIn(snapshotDir), []);
});

Deno.test("a full work queue delays the dump and the gate, and each runs once", async () => {
  await using box = await setUp();
  const turnedAway = new Set();
  box.node.intercept = (what) =>
    turnedAway.has(what)
      ? undefined
      : turnedAway.add(what) && new Response("Work queue depth exceeded", { status: 503 });
  assert.deepEqual([(await cli(box.flags)).json.gates, box.node.dumps.length], [["hash", "count and total"], 1]);
});

Deno.test("a signal during the dump exits 143 and publishes nothing", async () => {
  await using box = await setUp();
  const answered = Promise.withResolvers();
  box.node.methods.dumptxoutset = () => answered.promise;
  await using job = start(box.flags);
  await until(() => job.seen.stderr.includes("The node is writing"));
  assert.equal((await job.kill("SIGTERM")).code, 143);
  answered.resolve({});
  assert.deepEqual(await box.store.sql("SELECT * FROM job_heartbeats"), []);
});

Deno.test("--bitcoin-cli makes the calls that the RPC user may not, with no shell", async () => {
  await using box = await setUp();
  const { store, node, snapshotDir } = box;
  node.whitelist = ["getblockcount", "getblockhash", "getblock"];
  await assert.rejects(runRich(store, node, { snapshotDir }), /dumptxoutset.*--bitcoin-cli/);
  const program = store.folder.write(
    "my cli",
    `#!/bin/sh
    echo "$@" >> "$0.log"
    [ "$3" = dumptxoutset ] || { printf 'error code: -8\\nerror message:\\nno index\\n' >&2; exit 8; }
    cat '${snapshotOf(TIPS[0])}' > "$4"; echo '${JSON.stringify(TIPS[0].dumptxoutset)}'`,
  );
  Deno.chmodSync(program, 0o755);
  const { gates, snapshot } = await runRich(store, node, { snapshotDir, bitcoinCli: `"${program}" $HOME;x` });
  assert.deepEqual(gates, ["hash"]);
  assert.deepEqual(Deno.readTextFileSync(`${program}.log`).trim().split("\n"), [
    `$HOME;x -rpcclienttimeout=0 dumptxoutset ${snapshot.path} latest`,
    `$HOME;x -rpcclienttimeout=0 gettxoutsetinfo none "${TIPS[0].hash}"`,
  ]);
  await assertRichAt(store, TIPS[0]);
  await assert.rejects(runRich(store, node, { snapshotDir, bitcoinCli: "/nonexistent" }), /Cannot run --bitcoin-cli/);
});

const NODE_UID = 40001;
const JOB_UID = 40002;

Deno.test({
  name: "as another Unix user than the node's, it asks for no dump that it could not read (needs root)",
  ignore: Deno.uid() !== 0,
  async fn() {
    await using box = await setUp();
    const { store, node, snapshotDir } = box;
    if (findProgram("setfacl") === undefined) await installDebianPackages("acl");
    // The checkout and Deno may be in a home folder that other users cannot enter.
    const [deno, program] = [store.folder.at("deno"), store.folder.at("bitcensus.js")];
    Deno.copyFileSync(Deno.execPath(), deno);
    await bundle(program);
    Deno.chmodSync(store.folder.path, 0o777);
    Deno.chmodSync(snapshotDir, 0o777);
    Deno.mkdirSync(store.folder.at("bitcoin"), { mode: 0o700 });
    Deno.chownSync(store.folder.at("bitcoin"), NODE_UID, NODE_UID);
    const writeAsNode = ["-c", 'umask 0077; cat > "$0"'];
    node.methods.dumptxoutset = async (path: string) => {
      node.dumps.push(path);
      const writer = new Deno.Command("sh", {
        args: [...writeAsNode, path],
        uid: NODE_UID,
        gid: NODE_UID,
        stdin: "piped",
      })
        .spawn();
      await Deno.openSync(snapshotOf(TIPS[0])).readable.pipeTo(writer.stdin);
      await writer.status;
      return TIPS[0].dumptxoutset;
    };
    const runAsJob = () =>
      run(deno, ["run", ...confined(), program, ...box.flags, "--bitcoin-dir", store.folder.at("bitcoin")], {
        ...{ uid: JOB_UID, gid: JOB_UID, cwd: "/", clearEnv: true, env: { HOME: "/nonexistent" } },
      });
    const refusal = await runAsJob().then(() => "it ran", (error) => error.message);
    assert.match(refusal, /could not read the snapshot: the node runs as user 40001/);
    assert.deepEqual(node.dumps, []);
    // The remedy, as it is printed.
    await run("setfacl", /setfacl (.*)/.exec(refusal)![1].split(" "));
    await runAsJob();
    await assertRichAt(store, TIPS[0]);
    assert.deepEqual(namesIn(snapshotDir), []);
  },
});
