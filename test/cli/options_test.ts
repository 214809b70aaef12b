import assert from "node:assert/strict";
import { crawl, UsageError } from "../../mod.ts";
import { CRAWL_OPTIONS } from "../../src/app/options/crawl_options.ts";
import { readEnvFile } from "../../src/cli/options/env_file.ts";
import { resolveOptions } from "../../src/cli/options/environment.ts";
import { StderrReporter } from "../../src/cli/stderr_reporter.ts";
import { storeChoiceOf, storeTargetIn } from "../../src/app/settings/store_choice.ts";
import { locateNode } from "../../src/node/config/locate.ts";
import { generatedFiles } from "../../tasks/reference.ts";
import { cli } from "../support/cli.ts";
import { scratch } from "../support/fixtures.ts";
import { LOCAL_FLAGS, Peers, seedFlags } from "../support/peers.ts";
import { targetOf } from "../support/stores.ts";

const mapOf = (object) => new Map(Object.entries(object));
const resolve = (flags, ...layers) => resolveOptions(CRAWL_OPTIONS, mapOf(flags), layers.map(mapOf));

Deno.test("a flag beats the environment, which beats a later env file, which beats an earlier one", async () => {
  using folder = scratch();
  await using peers = new Peers();
  const seeds = seedFlags(...Array.from({ length: 5 }, () => peers.node()));
  const files = [1, 2].flatMap((n) => ["--env-file", folder.write(`${n}.env`, `CRAWL_MAX=${n}`)]);
  const candidates = async (flags, env) =>
    (await cli(["crawl", ...LOCAL_FLAGS, "--no-publish", ...seeds, ...files, ...flags], { env })).json.candidates;
  assert.equal(await candidates([], { CRAWL_MAX: "" }), 2);
  assert.equal(await candidates([], { CRAWL_MAX: "3" }), 3);
  assert.equal(await candidates(["--max-candidates", "4", "--ring-entries", "8192"], { CRAWL_MAX: "3" }), 4);
});

Deno.test("two names for one setting may agree or differ in rank, but may not conflict", () => {
  assert.equal(resolve({}, { DB_PORT: "5", PGPORT: "05" }).dbPort, 5);
  assert.equal(resolve({}, { DB_HOST: "a" }, { PGHOST: "b" }).dbHost, "a");
  assert.throws(() => resolve({}, { RPC_PASS: "one", OBWEB_RPC_PASSWORD: "two" }), {
    message: "OBWEB_RPC_PASSWORD and RPC_PASS both set --rpc-password, and they differ. Unset one",
  });
});

Deno.test("a secret comes from a flag's file, a variable's file or a systemd credential", () => {
  using folder = scratch();
  const path = folder.write("db-password", "\ufeff pass word\r\n");
  assert.equal(resolve({ "--db-password-file": [path] }).dbPassword, " pass word");
  assert.equal(resolve({}, { PGPASSWORD_FILE: path }).dbPassword, " pass word");
  assert.equal(resolve({}, { CREDENTIALS_DIRECTORY: folder.path }).dbPassword, " pass word");
});

Deno.test("an env file reads the same however it was saved, and a broken line is named without its text", () => {
  using folder = scratch();
  const read = (content) => Object.fromEntries(readEnvFile(folder.write("env", content)));
  assert.deepEqual(read("\ufeff# note\r\nexport A = 1 # one\r\n\r\nB=\"x # y\"\rC=pa#ss=\nD='$q'\nE=\n"), {
    A: "1",
    B: "x # y",
    C: "pa#ss=",
    D: "$q",
    E: "",
  });
  assert.throws(() => read("A=1\nPASSWORD: hunter2"), { message: /line 2 is not NAME=value$/ });
  const latin1 = (text) => Uint8Array.from(text, (letter) => letter.charCodeAt(0));
  assert.deepEqual(read(latin1("# caf\xe9\nA=1 # \xe9")), { A: "1" });
  assert.throws(() => read(latin1("A=x#\xe9")), /line 1 is not UTF-8/);
  assert.throws(() => read('A="open'), /line 1 has a quote/);
  assert.throws(() => read(Uint8Array.of(0xff, 0xfe, 65, 0)), /Save it as UTF-8/);
});

Deno.test("the store is SQLite unless a URL or the predecessors' variables name PostgreSQL", () => {
  assert.deepEqual(storeTargetIn("/data", storeChoiceOf(resolve({}))), {
    engine: "sqlite",
    path: "/data/results.sqlite",
  });
  const place = ({ host, port, database, user, password }) => [host, port, database, user, password];
  assert.deepEqual(place(storeChoiceOf(resolve({}, { DB_PASSWORD: "x" }))), [
    "127.0.0.1",
    5432,
    "openbitcoin",
    "openbitcoin",
    "x",
  ]);
  assert.deepEqual(place(targetOf("postgresql://me:p%2F%40@[::1]:6/d")), ["::1", 6, "d", "me", "p/@"]);
  assert.deepEqual(place(targetOf("postgres://me@/d?host=/run/postgresql")), [
    "/run/postgresql",
    5432,
    "d",
    "me",
    undefined,
  ]);
  assert.equal(targetOf("postgres://me@host/d?password=p@ss").password, "p@ss");
});

Deno.test("a password with a bare # / or ? is refused, and no part of it is repeated", () => {
  const isSilent = ({ message }) => /percent-encoded/.test(message) && !/4711|s3cret/.test(message);
  for (const password of ["4711/s3cret", "4711#s3cret", "4711?s3cret", "?s3cret", "4711?s3cret=x", "s3cret?4711"]) {
    for (const engine of ["postgres", "clickhouse"]) {
      assert.throws(() => targetOf(`${engine}://me:${password}@host/d`), isSilent, password);
    }
    assert.throws(() => locateNode({ rpcUrl: `http://me:${password}@127.0.0.1:1/` }), isSilent, password);
  }
});

Deno.test("bad usage exits 2 with one line that names the cause", async () => {
  const cases = [
    [["--concurrency", "0"], /--concurrency must be a whole number from 1/],
    [["--dials", "1e3"], /--dials must be/],
    [["--only", ""], /--only must be an address range/],
    [["--seed", "1.2.3.4:99999"], /--seed must be/],
    [["--network", "main"], /one of mainnet/],
    [["--signet-challenge", "51"], /goes with --network signet/],
    [["--env-file", "/nonexistent/env"], /env file/],
    [["--nosuch\x1b[2J"], /unknown option '--nosuch\\x1b/],
  ];
  for (const [flags, message] of cases) {
    const { code, stdout, stderr } = await cli(["crawl", ...LOCAL_FLAGS, "--no-publish", ...flags]);
    assert.deepEqual([code, stdout, stderr.trim().split("\n").length], [2, "", 1], stderr);
    assert.match(stderr, message);
  }
  await assert.rejects(crawl({ only: ["127.0.0.0/8"], noDns: true, concurency: 1 }), UsageError);
});

Deno.test("the data folder is systemd's, else XDG's, with a subfolder per network", async () => {
  using folder = scratch();
  await using peers = new Peers();
  const args = ["crawl", ...LOCAL_FLAGS, ...seedFlags(peers.node())];
  const places = [
    [{ HOME: folder.path }, ".local/state/bitcensus"],
    [{ XDG_STATE_HOME: folder.at("x") }, "x/bitcensus"],
    [{ XDG_STATE_HOME: folder.at("x"), STATE_DIRECTORY: `${folder.at("s")}:/other` }, "s"],
  ];
  for (const [env, place] of places) {
    assert.equal((await cli(args, { env })).json.published_to, `sqlite:${folder.at(place)}/regtest/results.sqlite`);
  }
});

Deno.test("progress is a bar on a terminal and a line every ten seconds elsewhere", () => {
  const shown = (terminal: boolean) => {
    let [text, second] = ["", 0];
    const reporter = new StderrReporter(
      { terminal, columns: () => 80, write: (more) => text += more },
      () => second * 1000,
    );
    for (; second <= 10; second++) {
      reporter.progress({ phase: "scan", done: second * 100, total: 10_000, unit: "things" });
    }
    return text;
  };
  assert.equal(shown(false), "scan: 1,000 of 10,000 things, 100/s, ETA 1m 30s\n");
  assert.ok(shown(true).endsWith("\r\x1b[Kscan [##..................] 1,000 of 10,000 things, 100/s, ETA 1m 30s"));
});

Deno.test("the reference, the tables' page, schema/ and systemd/ are what `deno task reference` writes", () => {
  for (const [path, text] of generatedFiles()) assert.equal(Deno.readTextFileSync(path), text, path);
});
