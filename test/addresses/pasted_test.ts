import assert from "node:assert/strict";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";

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
