import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { base58check, parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { SECRET_REFUSAL } from "../../src/bitcoin/pasted.ts";
import { isWalletText, sourcesIn } from "../../src/bitcoin/wallet_files/sources.ts";
import * as files from "../support/wallet_files.ts";

const { inFours, PHRASE, refuses, TPRV, WIF } = files;
const [A, B] = ["one", "two"].map(files.madeUpKey);
const RECEIVE = files.checked(`wpkh(${A}/0/*)`);

/** From BIP173, BIP350 and BIP13. */
const [SEGWIT, TAPROOT, BASE58] = [
  "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4",
  "bc1p0xlxvlhemja6c4dqv22uapctqupfhlxm9h8z3k2e72q4k9hcz7vqzk5jj0",
  "3P14159f73E4gFr7JterCCQh9QjiTjiZrG",
];
const parse = (text: string) => parseAddress(text, NETWORKS.mainnet).text;

Deno.test("an address is the same however it is pasted", () => {
  for (const address of [SEGWIT, TAPROOT, BASE58]) {
    const groups = address.match(/.{1,4}/g);
    const forms = [
      `bitcoin:${address}`,
      `Bitcoin://${address}/?amount=0.1&label=Rent%20(May)`,
      ` "${address}"\r\n`,
      `\u202a${address}\u202c\ufeff`,
      ...[" ", "\u00a0", "\n", "-", "\u200b", "\u00ad"].map((between) => groups.join(between)),
      ...address === BASE58 ? [] : [`BITCOIN:${address.toUpperCase()}?amount=1`, groups.join(" ").toUpperCase()],
    ];
    assert.deepEqual(forms.map(parse), forms.map(() => address));
  }
});

Deno.test("an error shows what is wrong with an address", () => {
  for (
    const [text, message] of [
      [SEGWIT.replace("508", "5o8"), /Character 7, "o", cannot be in it/],
      [SEGWIT.replace("e", "\u0435"), /Character 12, "е" \(U\+0435\)/],
      [`${SEGWIT.slice(0, 8)}…${SEGWIT.slice(-4)}`, /U\+2026/],
      [`B${SEGWIT.slice(1)}`, /mixes upper and lower case/],
      [BASE58.toUpperCase(), /their case matters/],
      [SEGWIT.slice(0, -1), /41 characters/],
      [SEGWIT.replace("508", "509"), /checksum does not match/],
      [BASE58.replace("159", "158"), /checksum does not match/],
      ["bitcoin:?lightning=lnbc1", /is empty/],
      ["tb1qw508d6qejxtdg4y5r3zarvary0c5xw7kxpjzsx", /an address of testnet3 or/],
    ]
  ) assert.throws(() => parse(text), message);
});

Deno.test("what may be a private key is refused without being repeated", () => {
  const secrets = [
    "5HueCGU8rMjxEXxiPuD5BDku4MkFqeZyd4dZ1jvhTVqvbTLvyTJ",
    "KwdMAjGmerYanjeui5SHS7JkmpZvVipYvB2LJGU1ZxJwYvP98617",
    "KwdM AjGm erYa njeu i5SH S7Jk mpZv VipY vB2L JGU1 ZxJw YvP9 8617",
    "KwdMAjGmerYanjeui5SHS7JkmpZvVipYvB2LJGU1ZxJwYvP986",
    "xprv9s21ZrQH143K3QTDL4LXw2F7HEK3wJUD2nW2nRk4stbPy6cq3jPPqjiChkVvvNKmPGJxWUtg6LnF5kejMRNNU3TGtRBeJgk33yuGBxrMPHi",
    "0c28fca386c7a227600b2fe50b7cae11ec86d3bf1fbe471be89827e19d72aa1d",
    `${"abandon ".repeat(11)}about`,
  ];
  for (const secret of secrets) {
    assert.throws(
      () => parse(secret),
      ({ name, message }) => name === "UsageError" && !message.includes(secret.slice(0, 4)),
    );
  }
});

Deno.test("a secret anywhere refuses the whole content, before any other fault", () => {
  const words = PHRASE.split(" ");
  const secrets = [
    PHRASE,
    `Seed:${PHRASE.toUpperCase()}.`,
    words.join("\n"),
    ...[". ", ")", ": "].map((mark) => words.map((word, index) => `${index + 1}${mark}${word}`).join("\n")),
    JSON.stringify(words),
    `# ${WIF}`,
    `wpkh(${TPRV}/0/*)`,
    ...[WIF, TPRV].flatMap((key) => [`p2wpkh:${key}`, inFours(key), `${key.slice(0, 20)}\n${key.slice(20)}`]),
  ];
  for (const secret of secrets) {
    refuses(secret, SECRET_REFUSAL);
    refuses(`${SEGWIT};rent\n${RECEIVE}\n${secret}\n${BASE58}`, SECRET_REFUSAL);
    refuses(files.electrumStandard(A, { notes_text: `Keep safe!\n${secret}` }), SECRET_REFUSAL);
  }
  const encrypted = btoa("encrypted with a password");
  const fields = { seed: encrypted, xprv: encrypted, keypairs: { "02ab": encrypted }, mnemonicCode: ["zoo"] };
  for (const [name, value] of Object.entries({ ...fields, masterPrivateExtendedKey: { encryptedKey: encrypted } })) {
    const file = files.electrumStandard(A, { keystore: { xpub: A, [name]: value } });
    for (const form of [file, file.slice(0, -10), `Here it is: ${file}`]) refuses(form, SECRET_REFUSAL);
  }
});

Deno.test("labels, transactions and long lists are not taken for secrets", () => {
  const bytes = (seed: number) => hash("shake256", String(seed), { outputLength: 300, outputEncoding: "buffer" });
  const transactions = Array.from({ length: 5000 }, (_, seed) => [bytes(seed).toBase64(), bytes(seed).toHex()]);
  const labels = {
    ...PHRASE.split(" "),
    seed: "Karen sent 2 parts of the rent for the new house and the boat",
    private: "paid the garden center for three apple trees and some roses last spring",
  };
  const file = files.electrumStandard(A, { labels, transactions, seed_type: "segwit", notes_text: "No xprv here" });
  assert.deepEqual(sourcesIn(file), [{ text: `pkh(${A}/<0;1>/*)`, addressCount: 0 }]);
  const addresses = Array.from({ length: 20_000 }, (_, seed) => (
    base58check.encode(Uint8Array.of(0, ...hash("ripemd160", String(seed), "buffer")))
  ));
  addresses.push(SEGWIT.replace("6qej", "xprv"));
  for (const list of [addresses.join("\n"), addresses.join(" "), addresses.map(inFours).join("\n")]) {
    assert.deepEqual(sourcesIn(list).map(({ text }) => text), addresses);
  }
});

Deno.test("isWalletText tells a wallet or a list from one address, a node or a search", () => {
  const wallets = [
    A,
    `Mine: ${RECEIVE}`,
    `addr(${SEGWIT})`,
    `${SEGWIT} ${BASE58}`,
    `${SEGWIT}, ${BASE58.slice(0, 12)}`,
    `bitcoin:${SEGWIT}?amount=1\nbitcoin:${BASE58}`,
    `# rent\n${SEGWIT}`,
    JSON.stringify([SEGWIT]),
    files.electrumImported([SEGWIT]),
    files.coldcardMultisig({ threshold: 1, keys: [A, B] }),
    btoa("BIE1\x03"),
  ];
  const others = [
    "",
    SEGWIT,
    ` "${SEGWIT.slice(0, -1)}"\n`,
    inFours(TAPROOT),
    inFours(BASE58).replaceAll(" ", "\n"),
    `bitcoin:${SEGWIT}?label=Rent%20(May), and more`,
    "[2001:db8::1]:8333",
    `${"m2".repeat(28)}.onion:8333`,
    "/Satoshi:27.0.0(my node)/",
    "netherlands satoshi 27 hetzner, tor",
  ];
  assert.deepEqual([wallets.filter((text) => !isWalletText(text)), others.filter(isWalletText)], [[], []]);
});
