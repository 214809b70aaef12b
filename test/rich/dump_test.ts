import assert from "node:assert/strict";
import { jobFlags, TIPS } from "../support/chain.ts";
import { cli, replacing, start } from "../support/cli.ts";
import { assertRichAt, coinNode, runRich, snapshotOf } from "../support/coins.ts";
import { until } from "../support/fixtures.ts";
import { emptyStore, postgresRelay } from "../support/stores.ts";
import { SimulatedRpcError } from "../../src/sim/node.ts";
import { bundle } from "../../tasks/compile.ts";
import { confined, findProgram, installDebianPackages, run } from "../../tasks/support/process.ts";
import { fullTest } from "../support/suite.ts";

const namesIn = (folder: string) => Array.from(Deno.readDirSync(folder), ({ name }) => name).sort();

async function setUp(engine = "sqlite") {
  const store = await emptyStore(engine);
  const node = coinNode();
  const snapshotDir = store.folder.at("dumps");
  Deno.mkdirSync(snapshotDir);
  const flags = ["rich-list", ...jobFlags(store, node), "--snapshot-dir", snapshotDir];
  return {
    store,
    node,
    snapshotDir,
    flags,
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

fullTest(
  "a short store outage is waited for, and a dump outlives a longer one unless its block has gone stale",
  async () => {
    await using box = await setUp("postgres");
    const { store, node, snapshotDir } = box;
    await using relay = postgresRelay(store.db);
    const runInOutage = (onWait: () => void, signal?: AbortSignal) => {
      node.intercept = (what) => what === "gettxoutsetinfo" ? relay.cut() : undefined;
      const reporter = { note: (text) => text.startsWith("Waiting for the store") && onWait(), progress() {} };
      return runRich(store, node, { snapshotDir, db: relay.db, reporter }, signal);
    };
    const failAtPublish = async () => {
      const stop = new AbortController();
      await assert.rejects(runInOutage(() => stop.abort(), stop.signal), { name: "AbortError" });
      [node.intercept, relay.up] = [undefined, true];
    };
    await runInOutage(() => relay.up = true);
    await assertRichAt(store, TIPS[0]);
    await failAtPublish();
    node.chain = TIPS[1].chain;
    assert.equal((await runRich(store, node, { snapshotDir })).snapshot.origin, "earlier dump");
    await assertRichAt(store, TIPS[0]);
    await failAtPublish();
    node.chain = TIPS[2].chain;
    assert.equal((await runRich(store, node, { snapshotDir })).snapshot.origin, "new dump");
    await assertRichAt(store, TIPS[2]);
    assert.deepEqual(namesIn(snapshotDir), []);
  },
);

Deno.test("a full work queue delays the dump and the gate, and each runs once", async () => {
  await using box = await setUp();
  const turnedAway = new Set();
  box.node.intercept = (what) =>
    turnedAway.has(what)
      ? undefined
      : turnedAway.add(what) && new Response("Work queue depth exceeded", { status: 503 });
  assert.deepEqual([(await cli(box.flags)).json.gates, box.node.dumps.length], [["hash", "count and total"], 1]);
});

Deno.test("after a proxy's error the dump is asked for again only if the node began none", async () => {
  await using box = await setUp();
  const { store, node, snapshotDir } = box;
  let calls = 0;
  node.intercept = (what, [path]) => {
    if (what !== "dumptxoutset") return;
    if (++calls === 2) node.methods.dumptxoutset(path);
    return new Response("Gateway Time-out", { status: 504 });
  };
  const { gates } = await runRich(store, node, { snapshotDir });
  assert.deepEqual([calls, node.dumps.length, gates], [2, 1, ["hash", "count and total"]]);
  await assertRichAt(store, TIPS[0]);
});

Deno.test("a node in a container is given its own path to the snapshot folder", async () => {
  await using box = await setUp();
  const { store, node, snapshotDir } = box;
  const dump = node.methods.dumptxoutset;
  node.methods.dumptxoutset = (path: string) => {
    if (!path.startsWith("/data/")) throw new SimulatedRpcError(-8, "Couldn't open file");
    return dump(path.replace("/data", snapshotDir));
  };
  await assert.rejects(runRich(store, node, { snapshotDir }), /--node-snapshot-dir/);
  await runRich(store, node, { snapshotDir, nodeSnapshotDir: "/data" });
  await assertRichAt(store, TIPS[0]);
  assert.deepEqual(namesIn(snapshotDir), []);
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

fullTest({
  name: "as another Unix user than the node's, it asks for no dump that it could not read (needs root)",
  ignore: Deno.uid() !== 0,
  async fn() {
    await using box = await setUp();
    const { store, node } = box;
    if (findProgram("setfacl") === undefined) await installDebianPackages("acl");
    // The checkout and Deno may be in a home folder that other users cannot enter.
    const [deno, program] = [store.folder.at("deno"), store.folder.at("bitcensus.js")];
    Deno.copyFileSync(Deno.execPath(), deno);
    await bundle(program);
    Deno.chmodSync(store.folder.path, 0o777);
    // The folder does not exist yet, and the node cannot enter the one above it.
    const [home, snapshotDir] = [store.folder.at("my home"), store.folder.at("my home/dumps")];
    Deno.mkdirSync(home, { mode: 0o700 });
    Deno.chownSync(home, JOB_UID, JOB_UID);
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
    const asJob = { uid: JOB_UID, gid: JOB_UID, cwd: "/", clearEnv: true, env: { HOME: "/nonexistent" } };
    const flags = [...replacing(box.flags, "--snapshot-dir", snapshotDir), "--bitcoin-dir", store.folder.at("bitcoin")];
    const runAsJob = () => run(deno, ["run", ...confined(), program, ...flags], asJob);
    const refusal = await runAsJob().then(() => "it ran", (error) => error.message);
    assert.match(refusal, /could not read the snapshot: the node runs as user 40001/);
    assert.deepEqual(node.dumps, []);
    // The remedy, as it is printed.
    await run("/bin/sh", ["-c", /as this user: (.*)/.exec(refusal)![1]], asJob);
    await runAsJob();
    await assertRichAt(store, TIPS[0]);
    assert.deepEqual(namesIn(snapshotDir), []);
  },
});
