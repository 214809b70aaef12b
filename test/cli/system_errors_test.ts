/** Ordinary set-ups work, and what the OS refuses is told with its path and a remedy. */
import assert from "node:assert/strict";
import { jobFlags, recordedNode } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { core, publishRounds } from "../support/past.ts";
import { LOCAL_FLAGS } from "../support/peers.ts";
import { emptyStore } from "../support/stores.ts";

Deno.test("each file that a command cannot use is named, with what to do", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await publishRounds(store, { "2026-03-01T00:00": { a: core(29) } });
  const [file, absent] = [
    store.folder.write("file", "This is no database, though it is long enough to be one"),
    store.folder.at("no/such"),
  ];
  const toFullDisk = { under: ["sh", "-c", 'exec "$@" > /dev/full', "sh"] };
  const cases = [
    [["export", "nodes_seen", ...store.flags], /the output: No space left on device. Make room/, toFullDisk],
    [["report", "--out", absent, ...store.flags], /no\/such: No such file or directory. Check the path/],
    [["crawl", ...LOCAL_FLAGS, "--out", absent, ...store.flags], /no\/such: No such file or directory. Check the path/],
    [["address", "--file", store.folder.path, ...store.flags], /test-\w+: Is a directory. Check the path/],
    [["status", "--env-file", absent], /no\/such: No such file or directory. Check the path/],
    [["status", "--db", `sqlite:${file}`], /\/file: file is not a database. It is damaged/],
    [["status", "--data-dir", file], /Not a directory.*\/file'. Check the path/],
    [["index", "--full", "--work-dir", file, ...jobFlags(store, node)], /Not a directory.*\/file.*Check the path/],
    [["geo", "lookup", "11.0.0.1", "--geo-mmdb", absent], /no\/such.*geo update/s],
  ];
  for (const [args, expected, options] of cases) {
    const { code, stderr } = await cli(args, options);
    assert.notEqual(code, 0);
    assert.match(stderr, expected);
    assert.doesNotMatch(stderr, /os error/);
  }
});

Deno.test("a job names the env file that it read, unless it has nothing to say", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const flags = [...jobFlags(store, node), "--env-file", store.folder.write("my.env", "BITCENSUS_MEMORY=64")];
  const { stderr } = await cli(["index", "--full", "--tip-margin", "0", ...flags]);
  assert.equal(stderr.split("\n")[0], `Read settings from ${store.folder.at("my.env")}`);
  assert.equal((await cli(["index", "--incremental", ...flags])).stderr, "");
});

/** Runs the rest of its arguments as a user id that has no entry in passwd, and no HOME. */
const NOBODY = ["unshare", "--map-user=54321", "env", "-u", "HOME"];

Deno.test({
  name: "a user id with no home builds, and is told what else it must name (needs a user namespace)",
  ignore: !new Deno.Command("env", { args: [...NOBODY, "true"] }).outputSync().success,
  async fn() {
    await using store = await emptyStore("sqlite");
    await using node = recordedNode();
    const run = (...args) => cli(args, { under: NOBODY });
    assert.equal(
      (await run("index", "--full", "--tip-margin", "0", ...jobFlags(store, node))).json.indexed_height,
      200,
    );
    assert.match((await run("status")).stderr, /no home folder. Name a --data-dir/);
    assert.match(
      (await run("status", "--data-dir", store.dataDir, "--db", "postgres://127.0.0.1:1/x")).stderr,
      /give --db-user/,
    );
  },
});
