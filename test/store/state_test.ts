import assert from "node:assert/strict";
import { LockHeldError } from "../../mod.ts";
import { JobState } from "../../src/state/job_state.ts";
import { scratch } from "../support/fixtures.ts";

const ONE = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept')";
const open = (folder, ...migrations) => new JobState(folder.path, { job: "job", migrations }, "testing");

Deno.test("state migrates forward a whole step at a time, and a newer format is refused", () => {
  using folder = scratch();
  open(folder, ONE)[Symbol.dispose]();
  assert.throws(() => open(folder, ONE, "DELETE FROM notes; nonsense"), /syntax error/);
  {
    using state = open(folder, ONE, "ALTER TABLE notes ADD more TEXT");
    assert.deepEqual({ ...state.file.get("SELECT * FROM notes") }, { text: "kept", more: null });
  }
  assert.throws(() => open(folder, ONE), /a newer bitcensus wrote it/);
});

Deno.test("a held lock names its holder, and is free once the holder is gone", () => {
  using folder = scratch();
  {
    using _held = open(folder, ONE);
    assert.throws(
      () => open(folder, ONE),
      (error) => error instanceof LockHeldError && error.message.includes(`${Deno.pid}`),
    );
  }
  open(folder, ONE)[Symbol.dispose]();
});

Deno.test("a state file that is no database is named, and left as it is", () => {
  using folder = scratch();
  const path = folder.write("job.sqlite", "x".repeat(5000));
  assert.throws(() => open(folder, ONE), /job.sqlite: file is not a database/);
  assert.equal(Deno.statSync(path).size, 5000);
});

Deno.test("a lock is free at once, even while another thread is starting a program", async () => {
  using folder = scratch();
  const source = `postMessage(0); setInterval(() => new Deno.Command("true").outputSync())`;
  const starter = new Worker(`data:text/javascript,${source}`, { type: "module" });
  try {
    await new Promise((resolve) => starter.onmessage = resolve);
    for (let run = 0; run < 200; run++) assert.doesNotThrow(() => open(folder, ONE)[Symbol.dispose]());
  } finally {
    starter.terminate();
  }
});
