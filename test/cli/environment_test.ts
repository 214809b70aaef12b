import assert from "node:assert/strict";
import { dirname } from "node:path";
import { replaceFile } from "../../src/base/files.ts";
import { cli } from "../support/cli.ts";
import { coinNode } from "../support/coins.ts";
import { scratch } from "../support/fixtures.ts";

/** Runs the rest of its arguments with the folder `$0/etc` laid over /etc, which no other process sees. */
const OVERLAY = ["unshare", "-m", "sh", "-c", 'mount -t overlay none -o "lowerdir=$0/etc:/etc" /etc && exec "$@"'];

function box(files: Record<string, string>) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(folder.at(name)), { recursive: true });
    folder.write(name, text.replaceAll("%", folder.path));
  }
  const run = (args: string[], env = {}) =>
    cli(args, { under: [...OVERLAY, folder.path], env: { HOME: folder.at("home"), ...env }, cwd: folder.path });
  return { ...folder, run };
}

function canMount() {
  using folder = box({ "etc/x": "" });
  return new Deno.Command("env", { args: [...OVERLAY, folder.path, "true"] }).outputSync().success;
}

const ignore = !canMount();
const etcTest = (name: string, fn) => Deno.test({ name: `${name} (needs a mount namespace)`, ignore, fn });
const findings = ({ json }, name: string) => json.findings.filter(({ check }) => check === name);

etcTest("a reader with no data folder uses the services' settings, and one that has is told of them", async () => {
  using folder = box({ "etc/bitcensus/bitcensus.env": "BITCENSUS_DATA_DIR=%/service\nBITCENSUS_NETWORK=regtest" });
  const { stdout, stderr } = await folder.run(["status"]);
  assert.ok(stdout.includes(`sqlite:${folder.path}/service/regtest/results.sqlite`), stdout);
  assert.match(stderr, /Using the services' settings in \/etc\/bitcensus\/bitcensus.env/);
  Deno.mkdirSync(folder.at("home/.local/state/bitcensus"), { recursive: true });
  const doctor = await folder.run(["doctor"]);
  assert.match(findings(doctor, "store")[0].detail, /home\/.local\/state\/bitcensus\/mainnet/);
  assert.match(findings(doctor, "other store")[0].remedy, /--env-file \/etc\/bitcensus\/bitcensus.env$/);
});

etcTest("doctor checks each job's tables in the store that the job would use", async () => {
  using folder = box({ "etc/openbitcoin/db.env": "DB_PORT=1" });
  const doctor = await folder.run(["doctor", "--data-dir", "data"]);
  const sqlite = `sqlite:${folder.path}/data/mainnet/results.sqlite`;
  assert.deepEqual(findings(doctor, "store").map(({ verdict }) => verdict), ["ok", "fail"]);
  assert.equal(findings(doctor, "store")[0].detail, `${sqlite}, for crawl and enrich`);
  assert.ok(findings(doctor, "other store")[0].remedy.includes(`--db ${sqlite}`));
});

etcTest("the cookie stands in for an inherited login, never for one that was given", async () => {
  await using node = coinNode();
  using folder = box({
    "etc/openbitcoin/rpc-obweb.env": "RPC_USER=obweb\nRPC_PASS=hunter2",
    "home/.bitcoin/regtest/.cookie": node.credentials,
  });
  const flags = ["rich-list", "--rpc-port", new URL(node.url).port, "--min-free", "0"];
  const store = `sqlite:${folder.at("my results.sqlite")}`;
  assert.equal((await folder.run([...flags, "--db", store])).json.published_to, store);
  assert.equal((await folder.run([...flags, "--dry-run"], { OBWEB_RPC_USER: "obweb" })).code, 0);
  const given = await folder.run(flags, { RPC_USER: "obweb" });
  assert.match(given.stderr, /refused the credentials.*--rpc-cookie-fallback/);

  node.whitelist = ["getblockcount", "getblockhash", "getblock"];
  const forbidden = await folder.run([...flags, "--rpc-url", node.url]);
  assert.match(forbidden.stderr, /dumptxoutset.*--rpc-cookie-fallback\n/);

  const [{ remedy }] = findings(await folder.run(["doctor", "--network", "regtest", "--rpc-port", "1"]), "other store");
  assert.equal(remedy, `To read it, add --db '${store}'`);
});

Deno.test("a file is replaced through a symbolic link, and keeps its mode", async () => {
  using folder = scratch();
  const replace = (name: string) => replaceFile(folder.at(name), (file) => file.writeSync(Uint8Array.of(65)));
  Deno.chmodSync(folder.write("page", "old"), 0o640);
  for (const name of ["page", "absent"]) {
    Deno.symlinkSync(name, folder.at(`${name}-link`));
    await replace(`${name}-link`);
    assert.deepEqual([Deno.readTextFileSync(folder.at(name)), Deno.readLinkSync(folder.at(`${name}-link`))], [
      "A",
      name,
    ]);
  }
  assert.equal(Deno.statSync(folder.at("page")).mode & 0o777, 0o640);
});
