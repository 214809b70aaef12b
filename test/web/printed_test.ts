/** Every command and request works as a page prints it. */
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { ROUTES } from "../../src/web/routes/catalog.ts";
import { debianProgram, run } from "../../tasks/support/process.ts";
import { TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { coinNode } from "../support/coins.ts";
import { tinyMmdb } from "../support/mmdb.ts";
import { reverseProxy } from "../support/nginx.ts";
import { allIn, browsing } from "../support/pages.ts";
import { Peers } from "../support/peers.ts";
import { LOCAL_VARIABLES } from "../support/running.ts";
import { publishEverything, serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const linesIn = (html: string) => allIn(html, /<code>((?:curl |[^<]*bitcensus ).*?)<\/code>/g);

/** Pastes the line into a shell in which `bitcensus` is this checkout's. */
const paste = (line: string, env) =>
  cli([], { env, under: ["bash", "-c", `own=("$@"); bitcensus() { "\${own[@]}" "$@"; }; ${line}`, "bash"] });

fullTest("the commands that the pages show fill an empty site, and write nowhere else", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await using peers = new Peers();
  await using dbIp = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(gzipSync(tinyMmdb({ country_code: "DE", autonomous_system_number: "64512" }))),
  );
  const [seed, stranger] = [peers.node({}), peers.node({})].map(formatEndpoint);
  const local = {
    ...LOCAL_VARIABLES,
    BITCENSUS_RPC_URL: node.url,
    BITCENSUS_CRAWL_SEED: seed,
    BITCENSUS_GEO_URL: `http://127.0.0.1:${dbIp.addr.port}`,
  };
  const env = { ...local, BITCENSUS_DATA_DIR: store.folder.path, BITCENSUS_DB: store.db };
  await using site = await serving(["--network", "regtest"], { env });
  const { open } = browsing(site);
  const paths = [
    "/coins/hash_rate",
    "/",
    "/network",
    "/network/nodes?country=DE",
    "/coins",
    "/rich-list?source=snapshot",
  ];

  const [first] = linesIn((await open(paths[0])).html);
  const unset = await paste(first, local);
  assert.deepEqual([unset.code > 0, /BITCENSUS_DATA_DIR: parameter null or not set/.test(unset.stderr)], [true, true]);

  const ran = [];
  for (const path of [...paths, `/node/${stranger}`]) {
    for (const line of new Set(linesIn((await open(path)).html))) {
      const { code, stderr } = await paste(line, env);
      assert.equal(code, 0, `${line}\n${stderr}`);
      ran.push(/bitcensus (.*) --network regtest$/.exec(line)[1]);
    }
  }
  assert.deepEqual(ran, ["index --full --history", "crawl", "geo update", "rich-list", `probe ${stranger}`]);
  for (const path of paths) assert.deepEqual(linesIn((await open(path)).html), [], path);
  assert.match((await open("/network")).card("countries").text, /Germany/);
});

fullTest("the API's page has a request for every route, and each works behind the manual's nginx block", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await publishEverything(store, node);
  await using site = await serving([...store.flags, "--rpc-url", node.url, "--path-prefix", "/census"]);
  await using proxy = await reverseProxy(new URL(site.url).origin);
  await debianProgram("curl", "curl");
  const lines = linesIn(await (await fetch(`${proxy.url}api`)).text());
  assert.equal(lines.length, ROUTES.length);
  for (const line of lines) {
    assert.ok(line.includes(proxy.url), line);
    const reply = await run("sh", ["-c", `${line} --noproxy '*' --fail-with-body`]);
    assert.doesNotMatch(reply, /^$|"error"|"valid":false/, line);
  }
});
