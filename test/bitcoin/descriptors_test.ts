import assert from "node:assert/strict";
import { UsageError } from "../../src/base/errors.ts";
import { base58check } from "../../src/bitcoin/address.ts";
import { chainsOf } from "../../src/bitcoin/descriptors/chains.ts";
import { deriveAddresses } from "../../src/bitcoin/descriptors/derivation.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { RpcError } from "../../src/node/errors.ts";
import { realNodeTest } from "../support/bitcoind.ts";
import { DERIVED, REFUSED, XA, XB, XC } from "../support/descriptor_cases.ts";
import { fixtureText, publicTest, publicText } from "../support/fixtures.ts";
import { RandomDescriptors } from "../support/random_descriptors.ts";

const { regtest } = NETWORKS;
const derive = (text: string, first: number, count: number, network = regtest) =>
  deriveAddresses(chainsOf(text, network).map(({ descriptor }) => ({ descriptor, first, count })), network);
const descriptorsOf = (text: string) => chainsOf(text, regtest).map(({ descriptor }) => descriptor);

/** Returns the addresses of the chains that the text names, in the order of Core's `deriveaddresses`. */
function namedAddresses(text: string, first: number, count: number): string[] {
  const chains = chainsOf(text, regtest).filter(({ added }) => !added);
  const derived = deriveAddresses(chains.map(({ descriptor }) => ({ descriptor, first, count })), regtest);
  // Core gives each of a combo's scripts for one index before it goes on to the next index.
  const scriptCount = new Set(chains.map(({ scriptType }) => scriptType)).size;
  const paths = Object.values(Object.groupBy(derived, (_, at) => Math.floor(at / scriptCount)));
  return paths.flatMap((scripts) => scripts[0].flatMap((_, row) => scripts.map((addresses) => addresses[row])));
}

/** Returns the message with which `chainsOf` refuses the text, or undefined if it takes it. */
function refusalOf(text: string): string | undefined {
  try {
    chainsOf(text, regtest);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    assert.doesNotMatch(error.message, /\w{20}/, "a message repeats part of the descriptor");
    return error.message;
  }
}

/** Returns undefined if the node refuses the descriptor. */
async function nodeAddresses(node, text: string, first: number, count: number): Promise<string[] | undefined> {
  try {
    const { checksum, isrange } = await node.call("getdescriptorinfo", text);
    const range = isrange ? [[first, first + count - 1]] : [];
    return (await node.call("deriveaddresses", `${text}#${checksum}`, ...range)).flat();
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
  }
}

Deno.test("each kind of descriptor gives the receive and change addresses that Core derived", () => {
  const { derived } = JSON.parse(fixtureText("node/deriveaddresses.json.gz"));
  for (const [descriptor, expected] of Object.entries(derived)) {
    assert.deepEqual(derive(descriptor, 0, 50), expected, descriptor);
    assert.deepEqual(derive(descriptor, 48, 2), expected.map((all) => all.slice(48)), descriptor);
  }
});

Deno.test("each function, fragment and limit gives the address that Core derived", () => {
  for (const [descriptor, address] of DERIVED) {
    assert.equal(namedAddresses(descriptor, 299, 2).at(-1), address, descriptor);
  }
});

Deno.test("what Core refuses is refused, with the reason", () => {
  for (const [descriptor, reason] of REFUSED) assert.match(refusalOf(descriptor) ?? "taken", reason, descriptor);
});

publicTest("all 198 public descriptors give the addresses that Core derived", () => {
  const cases = publicText("descriptors-with-core-addresses.jsonl").trim().split("\n").map((line) => JSON.parse(line));
  assert.equal(cases.length, 198);
  for (const { descriptor, addresses } of cases) {
    assert.deepEqual(namedAddresses(descriptor, 0, 2), addresses, descriptor);
  }
});

Deno.test("a zpub gives BIP84's addresses", () => {
  const key =
    "zpub6rFR7y4Q2AijBEqTUquhVz398htDFrtymD9xYYfG1m4wAcvPhXNfE3EfH1r1ADqtfSdVCToUG868RvUUkgDKf31mGDtKsAYz2oz2AGutZYs";
  assert.deepEqual(
    derive(key, 0, 1, NETWORKS.mainnet).flat(),
    ["bc1qcr8te4kr609gcawutmrza0j4xv80jy8z306fyu", "bc1q8c6fshw2dlwun7ekn9qwf37cu2rn755upcp6el"],
  );
});

Deno.test("the ways in which wallets write a descriptor all give the same chains", () => {
  const asVpub = base58check.encode(Uint8Array.of(0x04, 0x5f, 0x1c, 0xf6, ...base58check.decode(XA).slice(4)));
  for (
    const text of [
      `wpkh(${XA}/**)`,
      `wpkh(${XA}/00/*)`,
      `wpkh([D34DB33F/84H/1h/0']${asVpub}/<0;1>/*)`,
      `“wpkh( [d34db33f/84’/1’/0’]${XA}\n/<0;1>/* )”`,
      `[d34db33f/84h]${asVpub}`,
    ]
  ) assert.deepEqual(descriptorsOf(text), [`wpkh(${XA}/0/*)`, `wpkh(${XA}/1/*)`], text);
});

Deno.test("a musig with no path implies chains below the aggregate key, if that can have children", () => {
  const musig = `musig(${XA},${XB})`;
  assert.deepEqual(descriptorsOf(`tr(${musig})`), ["", "/0/*", "/1/*"].map((path) => `tr(${musig}${path})`));
  assert.deepEqual(descriptorsOf(`tr(${musig}/7)`), [`tr(${musig}/7)`]);
});

Deno.test("combo gives a chain for each type of address, and each says that it misses pay-to-key", () => {
  const summary = (text) => chainsOf(text, regtest).map((chain) => [chain.scriptType, chain.missesPayToKey]);
  assert.deepEqual(summary(`combo(${XA}/7/*)`), [["pkh", true], ["wpkh", true], ["sh(wpkh)", true]]);
  assert.deepEqual(summary(`pkh(${XA}/7/*)`), [["pkh", false]]);
});

Deno.test("a musig counts as many keys only if it is aggregated again for each address", () => {
  const keysOf = (text) => chainsOf(text, regtest)[0].keys;
  assert.equal(keysOf(`wsh(multi(2,${XA}/0/*,${XB}/0/*,${XC}/0/*))`), 3);
  assert.equal(keysOf(`tr(musig(${XA},${XB},${XC})/0/*)`), 1);
  assert.ok(keysOf(`tr(musig(${XA}/0/*,${XB}/0/*,${XC}/0/*))`) > 20);
});

Deno.test("a descriptor that would take too much stack, time or memory is refused as unsupported", () => {
  const numbers = Array.from({ length: 15_000 }, (_, at) => at);
  for (
    const [text, reason] of [
      ["sh(".repeat(30_000), /nested more than 1,200 deep/],
      [`tr(${XA},${"{".repeat(90_000)}`, /nested more than 1,200 deep/],
      [`tr(${XA},${"n".repeat(90_000)}:pk(${XB}))`, /more than 5,000 functions/],
      [`tr(${XA},thresh(9000,pk(${XB})${",a:0".repeat(20_000)}))`, /more than 5,000 functions/],
      [`wpkh(${XA}/<${numbers.join(";")}>/*)`, /too long to derive/],
      [`tr(${XA},multi_a(1${`,${XB}${"/0".repeat(250)}`.repeat(150)}))`, /too long to derive/],
      [`tr(musig(${Array(800).fill(`${XB}/*`)}))`, /too long to derive/],
    ]
  ) assert.match(refusalOf(text) ?? "taken", new RegExp(`not supported: .*${reason.source}`));
});

realNodeTest("the node agrees with the recorded addresses and refusals", [], async (node) => {
  for (const [text, address] of DERIVED) assert.deepEqual(await nodeAddresses(node, text, 300, 1), [address], text);
  for (const [text] of REFUSED) assert.equal(await nodeAddresses(node, text, 0, 1), undefined, text);
});

realNodeTest("random descriptors give the node's addresses, or both refuse them (seeded)", [], async (node) => {
  const count = Number(Deno.env.get("BITCENSUS_TEST_DESCRIPTORS") ?? 1000);
  const descriptors = new RandomDescriptors(1);
  let derivedCount = 0;
  for (let index = 0; index < count; index++) {
    const text = descriptors.next();
    // Core ignores what follows musig() unless it starts with a slash, and we refuse such a mistake.
    if (/musig\([^()]*\)[^/,)}]/.test(text)) continue;
    const refusal = refusalOf(text);
    const ours = refusal === undefined ? namedAddresses(text, index, 2) : undefined;
    assert.deepEqual(ours, await nodeAddresses(node, text, index, 2), `${text}: ${refusal}`);
    if (ours !== undefined) derivedCount++;
  }
  assert.ok(derivedCount > count / 4 && derivedCount < 3 * count / 4, `${derivedCount} of ${count} were valid`);
});
