/** `run` starts from an empty folder, has its parent, its children, the node and the store killed, and ends right. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { SeededRandom } from "../../src/sim/random.ts";
import { PostgresServer } from "../../tasks/support/postgres_server.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { assertIndexAt, TIPS } from "../support/chain.ts";
import { cli, start } from "../support/cli.ts";
import { assertRichAt, coinNode } from "../support/coins.ts";
import { until } from "../support/fixtures.ts";
import { Peers, seedFlags } from "../support/peers.ts";
import { tcpRelay } from "../support/relay.ts";
import { assertFigures, recordedBlocks } from "../support/replay.ts";
import { childrenOf, isAlive, LOCAL_VARIABLES } from "../support/running.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

/** `RUN_SEEDS=FIRST,COUNT` runs more trials. */
const [FIRST_SEED, SEEDS] = (Deno.env.get("RUN_SEEDS") ?? "1,1").split(",").map(Number);
const KILL_WITHIN_MS = 1500;
const EARLY_VICTIMS = ["parent", "index", "crawl", "serve", "node", "store"];

/** `outages` has a function for the node and for the store, which kills it and starts it again. */
async function trial(seed: number, store, { flags, moveTo, outages }) {
  const random = new SeededRandom(seed);
  await using peers = new Peers();
  const args = [
    ...store.flags,
    ...flags,
    "--port",
    "0",
    "--without",
    "geo",
    "--every",
    "3s",
    "--checkpoint-blocks",
    "20",
  ];
  const seeds = seedFlags(peers.telling([peers.node(), peers.node()]));
  const launch = () => start(["run", ...args, ...seeds], { env: LOCAL_VARIABLES });
  let parent = launch();
  const log = [];

  async function kill(victim: string) {
    if (victim in outages || victim === "parent") await sleep(random.below(KILL_WITHIN_MS));
    if (victim in outages) return await outages[victim]();
    if (victim === "parent") {
      const children = [...(await childrenOf(parent.pid)).values()];
      log.push((await parent.kill("SIGKILL")).stderr, "The parent was killed");
      await until(async () => !(await Promise.all(children.map(isAlive))).includes(true), "the orphans to end");
      parent = launch();
      return;
    }
    // The first snapshot may be over by now, and the next is a week away.
    const isOver = () => victim === "rich-list" && /rich-list: At block/.test(log.join() + parent.seen.stderr);
    await until(async () => isOver() || (await childrenOf(parent.pid)).has(victim), `${victim} to start`);
    await sleep(random.below(KILL_WITHIN_MS / 2));
    killIfAlive((await childrenOf(parent.pid)).get(victim));
  }

  const shuffled = (victims: string[]) =>
    victims.map((victim) => [random.fraction(), victim]).sort().map(([, victim]) => victim);
  const isSettledAt = (height: number) => async () => {
    const { stdout } = await cli(["status", ...store.flags, ...flags]);
    const { index, jobs, problems } = JSON.parse(stdout || "{}");
    return index?.indexed_height === height && index.on_node_chain && jobs["rich-list"].next_run &&
      jobs.crawl.last_success &&
      jobs.serve.running && !problems.some((text) => !/^(serve|index) failed/.test(text));
  };
  try {
    for (const victim of [...shuffled(EARLY_VICTIMS), "rich-list"]) await kill(victim);
    await until(isSettledAt(TIPS[0].height), "the first results");
    await assertRichAt(store, TIPS[0]);
    const victims = shuffled(EARLY_VICTIMS);
    for (const position of [1, 2, 3]) {
      await moveTo(position);
      for (const victim of victims.splice(0, 2)) await kill(victim);
    }
    await until(isSettledAt(TIPS[3].height), "the last block");
    assert.equal((await parent.kill("SIGTERM")).code, 0);
    await assertIndexAt(store, TIPS[3]);
    await assertFigures(store, recordedBlocks(TIPS[3]));
    const hosts = (await store.sql("SELECT host FROM nodes_seen")).map(({ host }) => host);
    assert.deepEqual(hosts.sort(), ["127.1.0.1", "127.1.0.2", "127.1.0.3"]);
    assert.equal((await cli(["index", "--status", ...store.flags, ...flags])).json.trust, "verified");
  } catch (error) {
    error.message += `\nSeed ${seed}. The log:\n${[...log, parent.seen.stderr].join("\n")}`;
    throw error;
  } finally {
    await parent.kill("SIGTERM");
  }
}

function killIfAlive(pid: number | undefined) {
  try {
    if (pid !== undefined) Deno.kill(pid, "SIGKILL");
  } catch { /* It has just ended by itself. */ }
}

async function ownPostgres() {
  const server = await PostgresServer.create(["fsync=off"]);
  const crash = async () => {
    await server.stop();
    await sleep(500);
    await server.start();
  };
  return Object.assign(server, { crash });
}

for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
  fullTest(`run ends with the right tables after kills, on the recorded node (seed ${seed})`, async () => {
    await using store = await emptyStore("sqlite");
    await using node = coinNode(TIPS[0]);
    await using relay = tcpRelay(() => Number(new URL(node.url).port));
    await trial(seed, store, {
      flags: ["--rpc-url", relay.through(node.url)],
      moveTo: (position: number) => node.chain = TIPS[position].chain,
      outages: {
        async node() {
          relay.cut();
          await sleep(1000);
          relay.up = true;
        },
        // SQLite has no process of its own, and is killed with each job.
        store() {},
      },
    });
  });

  realNodeTest(
    `run ends with the right tables after kills, on a real node and store (seed ${seed})`,
    [],
    async (node) => {
      await using postgres = await ownPostgres();
      await using store = await emptyStore("postgres", { postgres: postgres.address });
      let reached = 0;
      await moveNode(node, TIPS[0]);
      await trial(seed, store, {
        flags: node.flags,
        async moveTo(position: number) {
          await moveNode(node, TIPS[position], TIPS[reached]);
          reached = position;
        },
        outages: {
          async node() {
            // This makes the node save its newest blocks, which it has no peer to fetch again from.
            await node.call("gettxoutsetinfo", "none");
            await node.stop("SIGKILL");
            await node.launch();
          },
          store: postgres.crash,
        },
      });
    },
  );
}
