/** Each fault strikes a process that is held still. It calls `resume`, and returns false if it never took effect. */
import { backup, DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { removeIfPresent } from "../../src/base/files.ts";
import { run } from "../../tasks/support/process.ts";
import { TIPS } from "../support/chain.ts";

const STORM_REFUSALS = 12;

const awhile = (process, ms: number) => Promise.race([process.done, sleep(ms)]);
const hasServer = (_job: string, engine: string) => engine !== "sqlite";
const hasService = (job: string) => job !== "crawl";
const hasNode = (job: string) => job !== "crawl" && job !== "enrich";

async function signal({ process, resume }, name: Deno.Signal) {
  process.kill(name);
  await resume();
}

async function deleteState({ store }) {
  await run("find", [store.dataDir, "-name", "*.sqlite*", "-delete"]);
}

/** The second copy may be waiting for a lock that the first holds in the store, so the first does not wait for long. */
async function twoCopies({ launch, resume }, dataDir?: string) {
  const second = launch({ dataDir });
  await awhile(second, 2500);
  await resume();
}

function storm(applies, statuses: number[]) {
  return {
    applies,
    async strike({ job: { service }, process, random, resume }) {
      let refused = 0;
      service.server.intercept = () =>
        refused === STORM_REFUSALS || (refused > 0 && random.below(3) === 0)
          ? undefined
          : new Response(`Busy ${++refused}`, { status: random.pick(statuses) });
      await resume();
      await process.done;
      service.server.intercept = undefined;
      return refused > 0;
    },
    ends: [0],
  };
}

export const FAULTS = {
  SIGKILL: { strike: (scene) => signal(scene, "SIGKILL"), ends: [137] },
  SIGTERM: { strike: (scene) => signal(scene, "SIGTERM"), ends: [0, 143] },
  "store crash": {
    applies: hasServer,
    async strike({ server, process, resume }) {
      await server.stop();
      await resume();
      await awhile(process, 500);
      await server.start();
    },
  },
  "lost reply": {
    applies: hasServer,
    async strike({ storeRelay, process, resume }) {
      storeRelay.loses = (request: string, reply: string) => {
        const landed = reply.includes("COMMIT\0") || (request.includes("INSERT") && reply.startsWith("HTTP/1.1 200"));
        if (landed) storeRelay.loses = undefined;
        return landed;
      };
      await resume();
      await process.done;
      const lost = storeRelay.loses === undefined;
      storeRelay.loses = undefined;
      return lost;
    },
  },
  "full disk": {
    async strike({ process, random, resume }) {
      await run("prlimit", [`--pid=${process.pid}`, `--fsize=${random.pick([0, 3000, 50_000])}`]);
      await resume();
    },
  },
  restart: {
    applies: hasService,
    async strike({ job: { service }, process, resume }) {
      service.relay.cut();
      service.onRestart?.();
      await resume();
      await awhile(process, 400);
      service.relay.up = true;
    },
  },
  "503 storm": storm(hasService, [503]),
  "proxy error storm": storm(hasNode, [502, 504, 429]),
  "store file replaced": {
    applies: (_job: string, engine: string) => engine === "sqlite",
    async strike({ store, resume }) {
      // As a restore does, it takes the WAL away too. The copy is of what was committed.
      const [file, copy] = [store.folder.at("results.sqlite"), store.folder.at("copy")];
      using database = new DatabaseSync(file, { readOnly: true });
      await backup(database, copy);
      Deno.renameSync(copy, file);
      for (const suffix of ["-wal", "-shm"]) removeIfPresent(file + suffix);
      await resume();
    },
  },
  "SIGKILL, then older state restored": {
    async strike({ store, process }) {
      await process.kill("SIGKILL");
      await deleteState({ store });
      await run("cp", ["-r", `${store.folder.at("backup")}/.`, store.dataDir]);
    },
    ends: [137],
  },
  reorg: {
    applies: hasNode,
    async strike({ job: { node }, random, resume }) {
      [node.invalidTips, node.chain] = [[node.chain.at(-1)], random.pick([TIPS[1], TIPS[3], TIPS[4]]).chain];
      await resume();
    },
    movesGoal: true,
  },
  "second copy": { strike: (scene) => twoCopies(scene), ends: [0] },
  "second copy with its own data folder": {
    strike: (scene) => twoCopies(scene, scene.store.folder.at("other")),
    overlapping: true,
  },
  "state deleted under it": { strike: (scene) => deleteState(scene).then(scene.resume) },
  "SIGKILL, then state deleted": {
    async strike(scene) {
      await scene.process.kill("SIGKILL");
      await deleteState(scene);
    },
    ends: [137],
  },
};
