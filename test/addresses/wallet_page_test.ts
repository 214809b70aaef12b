import assert from "node:assert/strict";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { runIndex } from "../support/chain.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { fixtureText } from "../support/fixtures.ts";
import { view } from "../support/pages.ts";
import { serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";
import { checked, PHRASE, TPRV } from "../support/wallet_files.ts";

/** By descriptor, what Core's `deriveaddresses` gave for its receive and change chains. */
const { keys: [KEY], derived: DERIVED } = JSON.parse(fixtureText("node/deriveaddresses.json.gz"));
const SINGLE = Object.keys(DERIVED).find((descriptor) => descriptor.startsWith("wpkh("));
const [RECEIVE, CHANGE] = DERIVED[SINGLE];
const CHAINS = [0, 1].map((step) => checked(`wpkh(${KEY}/${step}/*)`));

const coreFile = (next: number) =>
  JSON.stringify(
    { wallet_name: "ours", descriptors: CHAINS.map((desc) => ({ desc, range: [0, next], next })) },
    null,
    2,
  );
const bsmsFile = (first: string) => `BSMS 1.0\r\nwpkh(${KEY}/**)\r\n/0/*,/1/*\r\n${first}\r\n`;

/** Serves a chain whose blocks each pay one list of `[address, satoshis]`. */
async function withSite(blocks, work) {
  await using store = await emptyStore("sqlite");
  const chain = new DatedChain();
  const output = ([address, value]) => ({ address, value, script: parseAddress(address, NETWORKS.regtest).script });
  for (const payments of blocks) chain.add([{ inputs: [], outputs: payments.map(output) }]);
  await using node = nodeOf(chain);
  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  await using server = await serving([...store.flags, "--rpc-url", node.url]);
  const said = [];
  const post = async (body) => {
    const reply = await server.get("/search", { method: "POST", body, headers: { accept: "text/html" } });
    said.push(reply.text);
    const wallet = reply.text.match(/name="wallet" value="([^"]+)"/)?.[1];
    const card = (id) => reply.text.match(new RegExp(`id="${id}".*?</section>`, "s"))[0];
    return {
      ...reply,
      balance: reply.text.match(/<strong>([\d.,]+)<\/strong>/)?.[1],
      warnings: [...reply.text.matchAll(/class="warning"[^>]*>(.*?)<\/p>/g)].map(([, text]) => text).join("\n"),
      card,
      heights: (id) => [...card(id).matchAll(/<tr><td[^>]*>(\d+)</g)].map(([, height]) => Number(height)),
      submit: (fields) => post(new URLSearchParams({ wallet, ...fields })),
      press(words, id = "(?:changes|coins)") {
        const [, query] = (words === "CSV" ? card(id) : reply.text).match(
          new RegExp(`name="query" value="([^"]*)">${words}<`),
        );
        return this.submit({ query: query.replaceAll("&amp;", "&") });
      },
    };
  };
  const upload = (content) => {
    const form = new FormData();
    form.set("file", new Blob([content]), "wallet");
    return post(form);
  };
  await work({ node, upload, paste: (q) => post(new URLSearchParams({ q })) });
  assert.doesNotMatch([...said, server.seen.stderr].join(), /t(pub|prv)\w{8}|sausage/);
}

/** Block N of the first thirty pays N thousand satoshis, and the last pays one, behind a gap of 39. */
const PAYMENTS = [
  ...Array.from({ length: 30 }, (_, index) => [[index % 2 ? CHANGE[0] : RECEIVE[0], 1000 * (index + 1)]]),
  [[RECEIVE[40], 1]],
];
const newestFirst = (from: number, to: number) => Array.from({ length: from - to + 1 }, (_, index) => from - index);

Deno.test("the search box takes a wallet's file, pasted or uploaded, and names what is wrong with one", () =>
  withSite(PAYMENTS, async ({ paste, upload }) => {
    const inProse = `My wallet is ${CHAINS[0]}, and its change is ${CHAINS[1]}.`;
    for (const text of [coreFile(0), bsmsFile(RECEIVE[0]), CHAINS.join(" "), inProse]) {
      for (const give of [paste, upload]) assert.equal((await give(text)).balance, "0.00465001", text);
    }
    for (
      const [text, message] of [
        [
          `${RECEIVE[0]}\n${RECEIVE[1].slice(0, -2)}qq\n${RECEIVE[2]}`,
          new RegExp(`Line 2: .*${RECEIVE[1].slice(0, 20)}`),
        ],
        [bsmsFile(RECEIVE[1]), /first address is not the one that its keys give/],
        [coreFile(0).replaceAll(KEY, TPRV), /private key/],
        [JSON.stringify({ keystore: { xpub: KEY, seed: PHRASE }, wallet_type: "standard" }), /private key/],
      ]
    ) {
      for (const give of [paste, upload]) {
        const { status, warnings, balance } = await give(text);
        assert.match(warnings, message);
        assert.deepEqual([status, balance], [400, undefined]);
      }
    }
    assert.match((await upload(Uint8Array.of(0xff, 0xfe, 0x62, 0, 0x63, 0))).warnings, /UTF-8/);
    assert.match((await upload("x".repeat(500_001))).warnings, /limit of 500,000 bytes/);
  }));

Deno.test("a wallet's page has a date, a period, a gap limit and pages, and its files are whole", () =>
  withSite(PAYMENTS, async ({ node, upload }) => {
    const page = await upload(coreFile(0));
    assert.deepEqual(page.heights("changes"), newestFirst(31, 7));
    const older = await page.press("Older");
    assert.deepEqual(older.heights("changes"), newestFirst(6, 1));
    for (const form of ["CSV", "Koinly", "CoinTracker"]) {
      assert.equal((await older.press(form)).text.trim().split("\n").length, 1 + 31, form);
    }
    for (const [id, name, rows] of [["balance", "balances", 31], ["addresses", "addresses", 3]]) {
      const { text, headers } = await older.press("CSV", id);
      assert.equal(text.trim().split("\n").length, 1 + rows);
      assert.match(headers.get("content-disposition"), new RegExp(`"wallet-${name}-to-block-31.csv"`));
    }

    assert.equal((await page.submit({ gapLimit: "39" })).balance, "0.00465000");
    assert.equal((await (await upload(coreFile(2))).submit({ gapLimit: "39" })).balance, "0.00465001");

    const period = await page.submit({ from: "3", at: "4" });
    assert.deepEqual([period.balance, period.heights("changes")], ["0.00010000", [4, 3]]);
    assert.match(period.card("changes"), /0\.00003000 BTC, after block 2.*0\.00010000 BTC, after block 4/);
    assert.match((await period.press("CSV")).text, /^txid.*\n\w+,4,.*,4000,10000,\n\w+,3,.*,3000,6000,\n$/);
    const coins = await period.press("Coins");
    assert.deepEqual(coins.heights("coins"), [4, 3, 2, 1]);
    assert.match((await coins.press("CSV")).text, /^txid,vout.*\n(.*\n){4}$/);

    assert.match((await page.submit({ wallet: "AAAAAAAAAAAAAAAAAAAAAAAA" })).warnings, /Give the wallet again/);
    [node.rest, node.whitelist] = [false, []];
    const withoutNode = await page.submit({});
    assert.deepEqual([withoutNode.balance, /needs the node/.test(withoutNode.warnings)], ["0.00465001", true]);
  }));

Deno.test("a wallet's page lists its largest addresses, and their file has all", () => {
  const random = new SeededRandom(1);
  const payments = Array.from({ length: 600 }, (_, index) => [PAYEES.keyhash(random).address, 1 + index]);
  return withSite([payments], async ({ upload }) => {
    const page = await upload(payments.map(([address]) => address).join("\n"));
    const { rows, text } = view(page.card("addresses"));
    assert.deepEqual([rows.length, rows[0][1], rows.at(-1)[1]], [500, "0.00000600", "0.00000101"]);
    assert.match(text, /500 largest of 600/);
    assert.equal((await page.press("CSV", "addresses")).text.trim().split("\n").length, 1 + 600);
  });
});

fullTest(
  "a wallet that is too busy for a list still gets its balance",
  () =>
    withSite(Array.from({ length: 2001 }, () => RECEIVE.map((address) => [address, 1])), async ({ paste }) => {
      const page = await paste(SINGLE);
      assert.deepEqual([page.balance, page.card("changes").match(/<time/g).length], ["0.00100050", 25]);
      const coins = await page.press("Coins");
      assert.equal(coins.balance, "0.00100050");
      assert.match(coins.warnings, /100,050 transactions, and the limit is 100,000/);
      assert.equal((await page.press("CSV")).status, 400);
    }),
);
