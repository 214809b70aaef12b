import assert from "node:assert/strict";
import { crawl } from "../../mod.ts";
import { CRAWL_STATE, CrawlState, peekCrawlProgress } from "../../src/census/crawl_state.ts";
import { JobState } from "../../src/state/job_state.ts";
import { at, LOCAL, Peers } from "../support/peers.ts";
import { emptyStore } from "../support/stores.ts";

for (const format of [2, 3]) {
  Deno.test(`a finished run in a state of format ${format} is discarded with one note, and the memory stays`, async () => {
    await using store = await emptyStore("sqlite");
    await using peers = new Peers();
    const [folder, known, unreached] = [`${store.dataDir}/regtest`, peers.node(), at("127.2.0.1")];
    const startedAtMs = Date.now() - 60_000;
    const census = { settingsId: "old", finishedAtMs: startedAtMs - 1, candidates: { ipv4: 2 }, incomplete: [] };
    {
      using state = new JobState(folder, { job: "crawl", migrations: CRAWL_STATE.migrations.slice(0, format) }, "");
      const run = { runId: "old", dialledNetworks: ["ipv4"], startedAtMs, finishedAtMs: startedAtMs + 1 };
      state.file.run("INSERT INTO run VALUES (1, ?)", JSON.stringify(run));
      state.file.run(`INSERT INTO candidates VALUES (0, 'ipv4', '127.2.0.2', 1, '', 0, '{"kind":"reachable"}')`);
      state.file.run("INSERT INTO last_roster VALUES ('ipv4', ?, ?)", known.host, known.port);
      state.file.run("INSERT INTO addresses VALUES (?, ?, 5, 1, 'ConnectTimeout')", unreached.host, unreached.port);
      state.file.run("INSERT INTO last_census VALUES (1, ?)", JSON.stringify(census));
    }
    assert.equal(peekCrawlProgress(folder), undefined);
    {
      // The note is still owed after a start that migrates the state and gets no further.
      using state = new CrawlState(folder);
      assert.deepEqual(state.memory.lastCensus(), census);
      assert.deepEqual({ ...state.memory.address(unreached) }, { run_ms: 5, tested: 1, reason: "ConnectTimeout" });
    }
    assert.equal(peekCrawlProgress(folder), undefined);

    const notes: string[] = [];
    const reporter = { note: (note: string) => void notes.push(note), progress() {} };
    for (let round = 0; round < 2; round++) {
      // With no seed, only the last roster can name the node to the first round.
      const { resumed, candidates, reachable } = await crawl({
        ...LOCAL,
        db: store.db,
        dataDir: store.dataDir,
        reporter,
      });
      assert.deepEqual([resumed, candidates, reachable], [false, 1, 1]);
    }
    assert.deepEqual(notes.filter((note) => /^(Starting|Resuming|Publishing)/.test(note)), [
      `Starting afresh: the crawl of ${new Date(startedAtMs).toISOString()} was checkpointed by an earlier release`,
    ]);
    assert.deepEqual(await store.sql("SELECT run_id FROM nodes_census WHERE run_id = 'old'"), []);
  });
}
