import assert from "node:assert/strict";
import { SECRET_REFUSAL } from "../../src/bitcoin/pasted.ts";
import { sourcesIn } from "../../src/bitcoin/wallet_files/sources.ts";
import { realNodeTest } from "../support/bitcoind.ts";
import * as files from "../support/wallet_files.ts";

const { checked, inFours, keyAs, PHRASE, reads, refuses, TPRV } = files;
const [A, B, C] = ["one", "two", "three"].map(files.madeUpKey);
/** From BIP173, BIP350 and BIP13. */
const SEGWIT = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4";
const TAPROOT = "bc1p0xlxvlhemja6c4dqv22uapctqupfhlxm9h8z3k2e72q4k9hcz7vqzk5jj0";
const BASE58 = "3P14159f73E4gFr7JterCCQh9QjiTjiZrG";

const SINGLE = { shape: "wpkh(@)", keys: [A] };
const MULTI = { shape: "wsh(sortedmulti(2,@))", keys: [A, B] };
const single = (path: string) => checked(`wpkh([aaaa0001/84h/1h/0h]${A}${path})`);
const multi = (path: string) =>
  checked(`wsh(sortedmulti(2,[aaaa0001/84h/1h/0h]${A}${path},[aaaa0002/84h/1h/0h]${B}${path}))`);
const [RECEIVE, CHANGE] = [single("/0/*"), single("/1/*")];
Deno.test("a list is read as people type it or a spreadsheet saves it", () => {
  const list = `Address,\n"${SEGWIT}",\n,\n# old: ${TAPROOT}\nbitcoin:${BASE58}?label=a,b c\n${
    inFours(TAPROOT)
  } # rent`;
  reads(list, SEGWIT, BASE58, TAPROOT);
  for (const between of [" ", ",", "; ", "\t", '","', "\n"]) {
    reads([SEGWIT, `${A}/<0;1>/*`, RECEIVE, BASE58].join(between), SEGWIT, `${A}/<0;1>/*`, RECEIVE, BASE58);
  }
  reads(`bitcoin:${SEGWIT}?amount=1,bitcoin:${BASE58}?amount=2 ${TAPROOT}`, SEGWIT, BASE58, TAPROOT);
  reads(`${RECEIVE}\n${inFours(BASE58)}`, RECEIVE, BASE58);
  reads(JSON.stringify([SEGWIT, RECEIVE, "bad"]), SEGWIT, RECEIVE, "bad");
  for (const item of [SEGWIT, BASE58, A]) reads(`${item.slice(0, 28)}\n${item.slice(28)}`, item);
  refuses(`${SEGWIT}\n${BASE58};rent`, /^Line 2 has several columns, and item 2/);
  refuses(`From,To\n${SEGWIT},${BASE58}`, /^Line 1 has several columns/);
  refuses(`${SEGWIT},12345678`, /several columns/);
  for (const empty of ["", "# nothing", "Address\n", "[]", PHRASE.split(" ").slice(1).join("\n")]) {
    refuses(empty, /has no address in it/);
  }
});

Deno.test("a bad address is a source of its own, with a label that finds it", () => {
  const labels = (content: string, name?: string) => sourcesIn(content, name).map(({ label }) => label);
  for (const bad of [SEGWIT.slice(0, 9), BASE58.slice(0, -1), BASE58.replace("159", "0O0"), `x${TAPROOT}`]) {
    for (const between of [" ", ",", "\n"]) reads([SEGWIT, bad, RECEIVE].join(between), SEGWIT, bad, RECEIVE);
  }
  reads(`${SEGWIT}\noops`, SEGWIT, "oops");
  assert.deepEqual(labels(SEGWIT), [undefined]);
  assert.deepEqual(labels(`\n${SEGWIT}`, "a.txt"), ["Line 2 of a.txt"]);
  assert.deepEqual(labels(`${SEGWIT} ${BASE58}`), ["Item 1", "Item 2"]);
  assert.deepEqual(labels(`# x\n${SEGWIT} ${BASE58}\n${A}`), ["Line 2, item 1", "Line 2, item 2", "Line 3"]);
  assert.deepEqual(labels(`${files.coldcardDescriptor(MULTI)}${RECEIVE}`), ["Line 2", "Line 8"]);
  assert.deepEqual(labels(files.coreListDescriptors(SINGLE), "a.json"), ["Item 1 of a.json", "Item 2 of a.json"]);
  assert.deepEqual(labels(files.specterExport(SINGLE), "a.json"), ["a.json"]);
  assert.throws(() => sourcesIn(`\n${SEGWIT};rent`, "a.csv"), /Line 2 of a.csv has several columns/);
});

Deno.test("descriptors are found whatever is around them or between them", () => {
  for (const between of ["", " ", "\n", ",", " and change: ", "\n\nChange (internal):\n"]) {
    reads(`My wallet(s): "${RECEIVE}${between}${CHANGE}". Thanks!`, RECEIVE, CHANGE);
  }
  reads(`wpkh(${A})tr(${B})`, `wpkh(${A})`, `tr(${B})`);
  reads(`Savings (see wpkh(${A}))`, `wpkh(${A})`);
  reads(`addwallet myFamilyVault&${multi("")}`, multi(""));
  reads(`xwpkh(${A})\nwpkh(${B}`, `xwpkh(${A})`, `wpkh(${B}`);
  reads(files.coldcardDescriptor(MULTI), multi("/0/*"));
  for (const whole of [checked(`sh(wpkh(${A}/0/*))`), RECEIVE, multi("/<0;1>/*")]) {
    // A line that starts with # is a comment unless it is a whole checksum.
    const cuts = Array.from(whole, (_, index) => index).filter((index) => whole[index] !== "#");
    for (const cut of cuts) reads(`Mine: ${whole.slice(0, cut)}\n${whole.slice(cut)}`, whole);
  }
  reads(`wpkh(${A})\n#abcd2345\n#savings`, `wpkh(${A})#abcd2345`);
});

Deno.test("text is refused if an address or a key in it would be guessed at or left out", () => {
  refuses(`${RECEIVE}\nPay to ${SEGWIT}`, /^Line 2 has an address or a key outside a descriptor/);
  refuses(`Use ${RECEIVE} or ${inFours(BASE58)}`, /outside a descriptor/);
  refuses(`${RECEIVE}\nCosigner:\n${B}`, /^Line 3 .* line 2 has other text/);
  refuses(`${RECEIVE}\nWallet # 2: ${multi("/0/*")}`, /^Line 2 has an address or a key after a #/);
  refuses(`${SEGWIT} # rent ${BASE58} # food`, /after a #/);
  refuses(`wpkh(${A}/0/*))`, /lost its start/);
  refuses(`(wpkh(${A}/0/*))#abcd2345`, /lost its start/);
  refuses(`Key 1: ${A}\nKey 2: ${B}`, /several columns/);
  refuses(`[aaaa0001/48h/1h/0h/2h]${A}`, /one key of a multisig wallet/);
});

Deno.test("Core's descriptors are read with how far each is used, alone or inside other text", () => {
  const list = files.coreListDescriptors(SINGLE, [45, 0]);
  const expected = [{ text: RECEIVE, addressCount: 45 }, CHANGE];
  reads(list, ...expected);
  reads(list.replaceAll('"active": true', '"active": false').replace(/,\s*"next_index": \d+/g, ""), ...expected);
  reads(`{"result":${list},"error":null,"id":1}`, ...expected);
  reads(`[me@box ~]$ bitcoin-cli listdescriptors\n${list}`, ...expected);
  reads(`${list}\n${list}`, ...expected, ...expected);
  const requests = files.coreImportRequests(SINGLE, 500);
  for (const form of [requests, `importdescriptors '${requests}'`, `importdescriptors ${JSON.stringify(requests)}`]) {
    reads(form, { text: RECEIVE, addressCount: 501 }, { text: CHANGE, addressCount: 501 });
  }
  refuses(list.slice(0, list.indexOf("},") + 1), /cut short/);
  refuses(list.slice(list.indexOf("},") + 2), /cut short/);
  refuses(`[{"desc":"${RECEIVE}","desc":"${CHANGE}"}]`, /same field twice/);
  for (const other of [B, SEGWIT, CHANGE]) {
    refuses(`[{"desc":"${RECEIVE}","also":"${other}"}]`, /not part of the wallet/);
  }
  refuses(`{"xpub":"${A}"}`, /neither a list of texts nor a known wallet's file/);
});

realNodeTest("a real node's listdescriptors is read whole, and refused if it is private", [], async (node) => {
  await node.call("createwallet", "savings");
  for (let count = 0; count < 3; count++) await node.call("getnewaddress", "", "bech32m");
  const inactive = checked(`pkh(${TPRV}/7/*)`);
  await node.call("importdescriptors", [{ desc: inactive, timestamp: "now", range: [0, 50], next_index: 9 }]);
  const listed = await node.call("listdescriptors");
  const countOf = (desc: string) => /^tr.*\/0\/\*/.test(desc) ? 3 : desc.includes("/7/*") ? 9 : 0;
  const expected = listed.descriptors.map(({ desc }) =>
    countOf(desc) ? { text: desc, addressCount: countOf(desc) } : desc
  );
  assert.equal(expected.length, 9);
  reads(JSON.stringify(listed, null, 2), ...expected);
  refuses(JSON.stringify(await node.call("listdescriptors", true), null, 2), SECRET_REFUSAL);
});

Deno.test("Sparrow's descriptors and wallet file are read", () => {
  const text = files.sparrowDescriptors(MULTI);
  for (const lineBreak of ["\n", " ", ""]) {
    reads(text.replaceAll("\n", lineBreak), multi("/<0;1>/*"), multi("/0/*"), multi("/1/*"));
  }
  const taproot = files.sparrowWallet({ script: "P2TR", threshold: 1, keys: [A] }, ["m/0/7", "m/1/30"]);
  reads(taproot, { text: `tr(${A}/<0;1>/*)`, addressCount: 31 });
  reads(taproot.replace("{", '{"gapLimit":100,'), { text: `tr(${A}/<0;1>/*)`, addressCount: 131 });
  reads(
    files.sparrowWallet({ script: "P2SH_P2WSH", threshold: 2, keys: [A, B, C] }),
    `sh(wsh(sortedmulti(2,${A}/<0;1>/*,${B}/<0;1>/*,${C}/<0;1>/*)))`,
  );
  refuses(taproot.replace("SINGLE", "SINGLE_SP"), /silent payments/);
  refuses(taproot.replace("SW_WATCH", "SW_PAYMENT_CODE"), /payment code/);
  refuses(taproot.replace("P2TR", "P2PK"), /script type that is not known/);
  refuses(btoa("SPRW1 and some salt"), /encrypted Sparrow wallet.*Output Descriptor/);
  refuses("H:2,block:2,blockSize:1000\n\0\0", /Sparrow's database.*Output Descriptor/);
});

Deno.test("Electrum's script type comes from the first letter of its keys", () => {
  for (const [prefix, shape] of [["tpub", "pkh(@)"], ["upub", "sh(wpkh(@))"], ["zpub", "wpkh(@)"]]) {
    const key = keyAs(prefix, A);
    for (const write of [files.electrumStandard, files.electrumHardware]) {
      reads(write(key), shape.replace("@", `${key}/<0;1>/*`));
    }
  }
  for (const [prefix, shape] of [["xpub", "sh(@)"], ["Ypub", "sh(wsh(@))"], ["Vpub", "wsh(@)"]]) {
    const keys = [A, B, C].map((key) => keyAs(prefix, key));
    const file = files.electrumMultisig({ threshold: 2, keys });
    const expected = shape.replace("@", `sortedmulti(2,${keys[0]}/<0;1>/*,${keys[1]}/<0;1>/*,${keys[2]}/<0;1>/*)`);
    for (const form of [file, file.replace(/"(x\d)"/g, '"$1/"'), file.replace("2of3", "2fa")]) reads(form, expected);
    refuses(file.replace('"2of3"', '"2of4"'), /3 keys for a wallet of 4/);
  }
  refuses(files.electrumMultisig({ threshold: 2, keys: [A, keyAs("Vpub", B)] }), /different script types/);
  refuses(files.electrumStandard(keyAs("Vpub", A)), /do not go together/);
  refuses(files.electrumStandard(A, { x2: { xpub: B } }), /not part of the wallet/);
  refuses(files.electrumStandard(A, { keystore: { type: "old", mpk: "ab".repeat(64) } }), /before Electrum 2.0/);
  refuses(btoa("BIE1\x02 and the rest"), /encrypted Electrum wallet/);
});

Deno.test("Electrum's address lists are read with the changes appended to the file", () => {
  const add = (path: string, value: unknown) => ({ op: "add", path, value });
  const file = files.electrumStandard(A, { addresses: { receiving: [BASE58], change: [SEGWIT, TAPROOT] } });
  const wallet = { text: `pkh(${A}/<0;1>/*)`, firstAddress: BASE58 };
  reads(file, { ...wallet, addressCount: 2 });
  const grown = [add("/addresses/receiving/1", "x"), add("/labels/a", "b"), add("/addresses/receiving/2", "y")];
  reads(files.withElectrumPatches(file, ...grown), { ...wallet, addressCount: 3 });
  const imported = files.electrumImported([SEGWIT, BASE58]);
  reads(imported, SEGWIT, BASE58);
  const changes = [add(`/addresses/${TAPROOT}`, {}), { op: "remove", path: `/addresses/${SEGWIT}` }];
  reads(files.withElectrumPatches(imported, ...changes), BASE58, TAPROOT);
  refuses(files.withElectrumPatches(imported, ...changes).slice(0, -5), /cut short/);
  refuses(files.withElectrumPatches(file, add("/keystore/__proto__/xpub", B)), /cannot be applied/);
  refuses(files.withElectrumPatches(file, add("/keystore/seed", btoa("encrypted"))), SECRET_REFUSAL);
});

Deno.test("Specter's wallet file and export are read", () => {
  reads(
    files.specterWallet(MULTI, { address: SEGWIT, index: 40, changeIndex: 6, labels: { private: [TAPROOT] } }),
    { text: multi("/0/*"), addressCount: 41 },
    { text: multi("/1/*"), addressCount: 7 },
  );
  assert.equal(sourcesIn(files.specterWallet(MULTI, { address: SEGWIT }))[0].firstAddress, SEGWIT);
  reads(files.specterExport(MULTI), multi("/0/*"));
  refuses("PK\x03\x04\x14\0", /zip archive/);
});

Deno.test("Coldcard's exports of single-signature accounts are read", () => {
  reads(files.coldcardGeneric({ bip84: { key: A, first: SEGWIT } }), {
    text: single("/<0;1>/*"),
    firstAddress: SEGWIT,
  });
  const accounts = { bip44: { key: A, first: "1" }, bip49: { key: B, first: "2" }, bip86: { key: C, first: "3" } };
  const old = files.coldcardGeneric(accounts, { hasDesc: false });
  reads(
    old,
    { text: `pkh(${A}/<0;1>/*)`, firstAddress: "1" },
    { text: `sh(wpkh(${B}/<0;1>/*))`, firstAddress: "2" },
    { text: `tr(${C}/<0;1>/*)`, firstAddress: "3" },
  );
  refuses(old.replace('"bip86"', '"bip99"'), /not part of the wallet/);
  refuses(JSON.stringify({ p2wsh_deriv: "m/48h/1h/0h/2h", p2wsh: keyAs("Vpub", A) }), /one key of a multisig wallet/);
  reads(files.coldcardForWasabi(A), `wpkh(${A}/<0;1>/*)`);
  const requests = [101, 1001].flatMap((addressCount) => [
    { text: RECEIVE, firstAddress: SEGWIT, addressCount },
    { text: CHANGE, addressCount },
  ]);
  reads(files.coldcardForCore(A, [SEGWIT, TAPROOT, BASE58]), ...requests);
});

Deno.test("a multisig setup and Caravan's configuration give a descriptor with sorted keys", () => {
  const inner = `sortedmulti(2,${A}/<0;1>/*,${B}/<0;1>/*,${C}/<0;1>/*)`;
  const wallet = { script: "P2WSH", threshold: 2, keys: [A, B, C] };
  for (const write of [files.coldcardMultisig, files.caravanConfig]) {
    reads(write(wallet), `wsh(${inner})`);
    reads(write({ ...wallet, script: "P2SH" }), `sh(${inner})`);
    for (const script of ["P2SH-P2WSH", "P2WSH-P2SH"]) reads(write({ ...wallet, script }), `sh(wsh(${inner}))`);
    for (const threshold of [0, 4]) refuses(write({ ...wallet, threshold }), /do not go together/);
    refuses(write({ ...wallet, keys: [A, A] }), /same key twice/);
    refuses(write({ ...wallet, keys: [A, `${B}/0/*`] }), /not a whole extended public key/);
    refuses(write({ ...wallet, keys: [A, keyAs("Upub", B)] }), /asks for another script type/);
  }
  reads(files.caravanConfig(wallet, 500), { text: `wsh(${inner})`, addressCount: 501 });
  refuses(files.caravanConfig(wallet).replace('"totalSigners": 3', '"totalSigners": 4'), /3 keys for a wallet of 4/);
  reads(files.coldcardMultisig({ ...wallet, script: undefined }), `sh(${inner})`);
  const setup = files.coldcardMultisig(wallet);
  refuses(setup.slice(0, setup.lastIndexOf("\n")), /2 keys for a wallet of 3/);
  refuses(setup.replace("Format: P2WSH", ""), /no "Format" line/);
  refuses(`${setup}\n${setup}`, /repeats a setting/);
  refuses(`${setup}\n${SEGWIT}`, /^Line 12 is not part of a multisig setup/);
});

Deno.test("a BSMS record gives a descriptor for its path restrictions, and a key record is refused", () => {
  const record = files.bsmsRecord(MULTI, SEGWIT);
  reads(record, { text: multi("/**"), firstAddress: SEGWIT });
  reads(record.replace(multi("/**"), multi("/<0;1>/*")), { text: multi("/<0;1>/*"), firstAddress: SEGWIT });
  reads(`BSMS 1.0\n${multi("/5/7")}\nNo path restrictions\n${SEGWIT}`, { text: multi("/5/7"), firstAddress: SEGWIT });
  const [first, second] = ["/7/0/*", "/4/*"].map((path) => multi(path).slice(0, -9));
  reads(files.bsmsRecord(MULTI, SEGWIT, "/7/0/*,/4/*"), { text: first, firstAddress: SEGWIT }, second);
  refuses(files.bsmsRecord(MULTI, SEGWIT, "/0h/*"), /^Line 3 is not a list of path restrictions/);
  refuses(record.replace(multi("/**"), multi("/0/0")), /do not fit the descriptor/);
  for (const broken of [record.replace(SEGWIT, ""), `${record}\n${record}`, "BSMS 1.0"]) {
    refuses(broken, /not one whole BSMS record/);
  }
  refuses(`BSMS 1.0\n00\n[aaaa0001/48'/1'/0'/2']${A}\nMy key\n${btoa("s".repeat(65))}`, /BSMS key record/);
});

Deno.test("hostile content is read or refused in time that is linear in its length", () => {
  const pieces = [
    ...'([{"\\,; \n#a1?',
    "a(",
    "sh()",
    "s ",
    "xpub ",
    "xprv ",
    "abcd-",
    "K\n",
    "é",
    '"a":',
    " # ",
    "[],",
  ];
  for (const start of ["", "[", `${RECEIVE} "desc": {`, "BSMS 1.0\nwsh(", "Policy: 1\nDerivation: m/48h", "bitcoin:"]) {
    for (const piece of pieces) {
      const began = performance.now();
      try {
        sourcesIn(`${start}${piece.repeat(200_000 / piece.length)}!`);
      } catch (error) {
        assert.equal(error.name, "UsageError");
      }
      // Quadratic time would be tens of seconds.
      assert.ok(performance.now() - began < 3000, JSON.stringify([start, piece]));
    }
  }
});

Deno.test("millions of tiny words or values are refused before they fill the memory", () => {
  for (const content of ["a ".repeat(3e6), `[${"[],".repeat(2e6)}0]`, "[".repeat(200), "sh()".repeat(200_000)]) {
    assert.throws(() => sourcesIn(content), /too many lines, words or values/);
  }
  assert.throws(() => sourcesIn(`{"desc":"a","b":"${"xpub".repeat(5e6)}"}`), /not part of the wallet/);
});
