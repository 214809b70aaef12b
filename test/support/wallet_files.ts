/** Writes the files that wallets export, in each maker's layout, from keys that a test chooses, and reads them. */
import { secp256k1 } from "@noble/curves/secp256k1.js";
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { base58check } from "../../src/bitcoin/address.ts";
import { checksumOf } from "../../src/bitcoin/descriptors/checksum.ts";
import { sourcesIn } from "../../src/bitcoin/wallet_files/sources.ts";

/** SLIP-132's version bytes. */
const VERSIONS = {
  xpub: "0488b21e",
  ypub: "049d7cb2",
  zpub: "04b24746",
  Ypub: "0295b43f",
  Zpub: "02aa7ed3",
  tpub: "043587cf",
  upub: "044a5262",
  vpub: "045f1cf6",
  Upub: "024289ef",
  Vpub: "02575483",
};
const TXID = hash("sha256", "a payment");
const pretty = (value: unknown) => JSON.stringify(value, null, 2);
const fingerprint = (index: number) => `aaaa${String(index + 1).padStart(4, "0")}`;

export const checked = (descriptor: string) => `${descriptor}#${checksumOf(descriptor)}`;

/** Returns the same key with another prefix. */
export function keyAs(prefix: keyof typeof VERSIONS, key: string) {
  return base58check.encode(
    Uint8Array.of(...Uint8Array.fromHex(VERSIONS[prefix]), ...base58check.decode(key).slice(4)),
  );
}

/** Returns an account's tpub, whose chain code and point are hashed from the name. */
export function madeUpKey(name: string) {
  const point = secp256k1.getPublicKey(hash("sha256", name, "buffer")).toHex();
  const body = `${VERSIONS.tpub}030102030480000000${hash("sha256", `chain ${name}`)}${point}`;
  return base58check.encode(Uint8Array.fromHex(body));
}

/** In a `shape` such as `wsh(sortedmulti(2,@))`, `@` stands for the keys. */
export interface Wallet {
  readonly shape: string;
  readonly keys: readonly string[];
}

/** `script` is the maker's own name for the script type. */
export interface Multisig {
  readonly script?: string;
  readonly threshold: number;
  readonly keys: readonly string[];
}

export function descriptor({ shape, keys }: Wallet, path: string) {
  return checked(shape.replace("@", keys.map((key, index) => `[${fingerprint(index)}/84h/1h/0h]${key}${path}`).join()));
}

export function coreListDescriptors(wallet: Wallet, [receiveNext, changeNext] = [0, 0]) {
  const descriptors = [receiveNext, changeNext].map((next, chain) => ({
    desc: descriptor(wallet, `/${chain}/*`),
    timestamp: 1700000000,
    active: true,
    internal: chain === 1,
    range: [0, 999 + next],
    next,
    next_index: next,
  }));
  return pretty({ wallet_name: "savings", descriptors });
}

export function coreImportRequests(wallet: Wallet, rangeEnd = 100) {
  return JSON.stringify([0, 1].map((chain) => (
    {
      desc: descriptor(wallet, `/${chain}/*`),
      active: true,
      timestamp: "now",
      internal: chain === 1,
      range: [0, rangeEnd],
    }
  )));
}

export function sparrowDescriptors(wallet: Wallet) {
  return `# Receive and change descriptor:\n${descriptor(wallet, "/<0;1>/*")}\n\n\n` +
    `# Receive descriptor:\n${descriptor(wallet, "/0/*")}\n\n# Change descriptor:\n${descriptor(wallet, "/1/*")}\n`;
}

/** `script` is such as `P2WPKH` or `P2SH_P2WSH`. `used` holds paths such as `m/0/7`. */
export function sparrowWallet({ script, threshold, keys }: Multisig, used: string[] = []) {
  const names = keys.map((_, index) => `keystore${index + 1}`);
  const policy = keys.length > 1 ? `wsh(sortedmulti(${threshold},${names}))` : `wpkh(${names})`;
  return pretty({
    name: "savings",
    network: "REGTEST",
    policyType: keys.length > 1 ? "MULTI" : "SINGLE",
    scriptType: script,
    defaultPolicy: { name: "Default", miniscript: { script: policy } },
    keystores: keys.map((extendedPublicKey, index) => ({
      label: names[index],
      source: "SW_WATCH",
      walletModel: "SPARROW",
      keyDerivation: { masterFingerprint: fingerprint(index), derivationPath: "m/84'/1'/0'" },
      extendedPublicKey,
    })),
    purposeNodes: ["m/0", "m/1"].map((chain) => ({
      derivationPath: chain,
      children: used.filter((path) => path.startsWith(chain)).map((derivationPath) => (
        { derivationPath, transactionOutputs: [{ hash: TXID, index: 0, value: 1000, height: 1 }] }
      )),
      transactionOutputs: [],
    })),
    transactions: {},
  });
}

function electrum(fields: object) {
  return pretty({ labels: {}, seed_version: 59, transactions: {}, use_encryption: false, ...fields });
}

const electrumKeystore = (xpub: string) => ({ type: "bip32", pw_hash_version: 1, xprv: null, xpub });

/** The key's prefix gives the script type. `fields` adds to the file, such as `addresses: { receiving, change }`. */
export function electrumStandard(key: string, fields = {}) {
  return electrum({ keystore: electrumKeystore(key), wallet_type: "standard", ...fields });
}

/** Coldcard's export for Electrum has this form too. */
export function electrumHardware(key: string, fields = {}) {
  const keystore = { type: "hardware", hw_type: "coldcard", ckcc_xpub: madeUpKey("master"), label: "Mine", xpub: key };
  return electrum({ keystore, wallet_type: "standard", ...fields });
}

export function electrumMultisig({ threshold, keys }: Multisig, fields = {}) {
  const cosigners = Object.fromEntries(keys.map((key, index) => [`x${index + 1}`, electrumKeystore(key)]));
  return electrum({ wallet_type: `${threshold}of${keys.length}`, ...cosigners, ...fields });
}

export function electrumImported(addresses: readonly string[]) {
  return electrum({ addresses: Object.fromEntries(addresses.map((each) => [each, {}])), wallet_type: "imported" });
}

export function withElectrumPatches(file: string, ...patches: object[]) {
  return [file, ...patches.map((patch) => JSON.stringify(patch))].join(",\n");
}

/** `address` is the receive address at `index`. */
export function specterWallet(wallet: Wallet, { address = "", index = 0, changeIndex = 0, labels = {} }) {
  return pretty({
    name: "Savings",
    alias: "savings",
    address,
    address_index: index,
    change_index: changeIndex,
    keypool: 300,
    recv_descriptor: descriptor(wallet, "/0/*"),
    change_descriptor: descriptor(wallet, "/1/*"),
    keys: wallet.keys.map((xpub, index) => ({ original: keyAs("Vpub", xpub), fingerprint: fingerprint(index), xpub })),
    devices: wallet.keys.map((_, index) => `device_${index}`),
    blockheight: 0,
    labels,
  });
}

export function specterExport(wallet: Wallet) {
  const devices = wallet.keys.map((_, index) => ({ type: "other", label: `Device ${index}` }));
  return JSON.stringify({ label: "Savings", blockheight: 0, descriptor: descriptor(wallet, "/0/*"), devices });
}

/** `accounts` maps `bip44`, `bip49`, `bip84` or `bip86` to a key and its first address. Old firmware has no `desc`. */
export function coldcardGeneric(accounts: Record<string, { key: string; first: string }>, { hasDesc = true } = {}) {
  const kinds = {
    bip44: ["p2pkh", "pkh(@)"],
    bip49: [hasDesc ? "p2sh-p2wpkh" : "p2wpkh-p2sh", "sh(wpkh(@))", "upub"],
    bip84: ["p2wpkh", "wpkh(@)", "vpub"],
    bip86: ["p2tr", "tr(@)"],
  };
  const sections = Object.entries(accounts).map(([section, { key, first }]) => {
    const [name, shape, prefix] = kinds[section];
    const desc = hasDesc ? descriptor({ shape, keys: [key] }, "/<0;1>/*") : undefined;
    return [section, { name, xfp: "AAAA0001", xpub: key, desc, _pub: prefix && keyAs(prefix, key), first }];
  });
  const cosigner = madeUpKey("cosigner");
  return JSON.stringify({
    chain: "XRT",
    xfp: "AAAA0001",
    account: 0,
    xpub: madeUpKey("master"),
    ...Object.fromEntries(sections),
    bip48_2: { name: "p2wsh", xpub: cosigner, desc: `wsh(sortedmulti(M,${cosigner}/0/*,...))` },
  });
}

/** `script` is such as `P2WSH` or `P2WSH-P2SH`. Coldcard leaves it out for P2SH. */
export function coldcardMultisig({ script, threshold, keys }: Multisig) {
  return [
    "# Coldcard Multisig setup file (exported from AAAA0001)\n#\nName: Family",
    `Policy: ${threshold} of ${keys.length}`,
    ...script === undefined ? ["\nDerivation: m/45h\n"] : [`Format: ${script}`, "\nDerivation: m/48h/1h/0h/2h\n"],
    ...keys.map((key, index) => `${fingerprint(index).toUpperCase()}: ${key}`),
  ].join("\n");
}

/** Coldcard's "pretty" descriptor has a line for each key, and comments among them. */
export function coldcardDescriptor(wallet: Wallet) {
  const lines = descriptor(wallet, "/0/*").replace("multi(", "multi(\n\t# M of N (threshold)\n\t")
    .replaceAll(",", ",\n\t").replace("*)", "*\n)");
  return `# Coldcard descriptor export\n${lines}\n`;
}

/** `addresses` are the first three receive addresses. */
export function coldcardForCore(key: string, addresses: readonly string[]) {
  const wallet = { shape: "wpkh(@)", keys: [key] };
  return [
    "# Bitcoin Core Wallet Import File",
    "https://example.org/firmware/blob/master/docs/bitcoin-core-usage.md",
    "## For wallet with master key fingerprint: AAAA0001",
    "Enter this in the console (Window -> Console), or give it to bitcoin-cli:",
    `importdescriptors '${coreImportRequests(wallet, 100)}'`,
    "> **NOTE** Set `timestamp` to 0 to scan all blocks. Before v0.21.0, use:",
    `importmulti '${coreImportRequests(wallet, 1000)}'`,
    "## Resulting Addresses (first 3)",
    addresses.map((address, index) => `m/84h/1h/0h/0/${index} => ${address}\n`).join(""),
  ].join("\n\n");
}

export function coldcardForWasabi(key: string) {
  return JSON.stringify({ ColdCardFirmwareVersion: "5.4.0", MasterFingerprint: "AAAA0001", ExtPubKey: key });
}

/** `script` is `P2SH`, `P2SH-P2WSH` or `P2WSH`. */
export function caravanConfig({ script, threshold, keys }: Multisig, startingAddressIndex = 0) {
  return pretty({
    name: "Family",
    uuid: hash("md5", "Family"),
    addressType: script,
    network: "regtest",
    client: { type: "private", url: "http://127.0.0.1:18443", username: "lab", walletName: "family" },
    quorum: { requiredSigners: threshold, totalSigners: keys.length },
    extendedPublicKeys: keys.map((xpub, index) => (
      { name: `Signer ${index}`, bip32Path: "m/48'/1'/0'/2'", xpub, xfp: fingerprint(index) }
    )),
    startingAddressIndex,
    ledgerPolicyHmacs: [{ xfp: fingerprint(0), policyHmac: TXID }],
  });
}

export function bsmsRecord(wallet: Wallet, firstAddress: string, restrictions = "/0/*,/1/*") {
  return `BSMS 1.0\n${descriptor(wallet, "/**")}\n${restrictions}\n${firstAddress}`;
}

export const PHRASE = "legal winner thank year wave sausage worth useful legal winner thank yellow";
export const WIF = base58check.encode(Uint8Array.of(0xef, ...hash("sha256", "made up", "buffer"), 1));
export const TPRV = base58check.encode(
  Uint8Array.fromHex(`04358394${"00".repeat(9)}${"11".repeat(32)}00${"22".repeat(32)}`),
);

export const inFours = (text: string) => text.match(/.{1,4}/g).join(" ");
const savedForms = (text: string) => [text, `\ufeff${text}`, text.replaceAll("\n", "\r\n"), `${text}\n\n \n`];

/** An expected source may be given as its text alone. Labels have their own test. */
export function reads(content: string, ...expected: unknown[]) {
  for (const form of savedForms(content)) {
    assert.deepEqual(sourcesIn(form), sourcesIn(content));
    const found = sourcesIn(form).map(({ label: _, addressCount, ...source }) => ({
      ...source,
      ...addressCount && { addressCount },
    }));
    assert.deepEqual(found, expected.map((each) => typeof each === "string" ? { text: each } : each), content);
  }
}

export function refuses(content: string, cause: RegExp | string) {
  for (const form of savedForms(content)) {
    assert.throws(() => sourcesIn(form), ({ name, message }) => {
      assert.equal(name, "UsageError");
      assert.ok(typeof cause === "string" ? message === cause : cause.test(message), message);
      assert.doesNotMatch(message, /\w{16}|sausage/);
      return true;
    }, content);
  }
}
