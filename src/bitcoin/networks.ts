import { ByteWriter, sha256d } from "./bytes.ts";

export const NETWORK_NAMES = ["mainnet", "testnet3", "testnet4", "signet", "regtest"] as const;
export type NetworkName = typeof NETWORK_NAMES[number];

export interface Network {
  readonly name: NetworkName;
  /** Names the data subfolder and marks the store. It is the name, plus the magic for a custom signet. */
  readonly id: string;
  /** Core calls the network this in RPC replies and in `bitcoin.conf`. */
  readonly chain: string;
  /** The magic is in hex, in wire order. */
  readonly magic: string;
  readonly port: number;
  readonly rpcPort: number;
  /**
   * Core keeps this network's data in this subfolder. Newer versions keep a custom signet in `signet_MAGIC` instead.
   */
  readonly subfolder: string;
  readonly genesisHash: string;
  readonly pubkeyHashVersion: number;
  readonly scriptHashVersion: number;
  readonly bech32Prefix: string;
  readonly dnsSeeds: readonly string[];
  /** The subsidy halves after each this many blocks. */
  readonly halvingBlocks: number;
  /**
   * Maps the height of a coinbase that repeated an earlier one, and so overwrote its coin (BIP30), to the earlier
   * height.
   */
  readonly repeatedCoinbases?: Readonly<Record<number, number>>;
}

const TEST_ADDRESSES = { pubkeyHashVersion: 111, scriptHashVersion: 196, bech32Prefix: "tb" };

export const NETWORKS: Readonly<Record<NetworkName, Network>> = {
  mainnet: {
    name: "mainnet",
    id: "mainnet",
    chain: "main",
    magic: "f9beb4d9",
    port: 8333,
    rpcPort: 8332,
    subfolder: "",
    genesisHash: "000000000019d6689c085ae165831e934ff763ae46a2a6c172b3f1b60a8ce26f",
    halvingBlocks: 210_000,
    pubkeyHashVersion: 0,
    scriptHashVersion: 5,
    bech32Prefix: "bc",
    repeatedCoinbases: { 91_842: 91_812, 91_880: 91_722 },
    dnsSeeds: [
      "seed.bitcoin.sipa.be",
      "dnsseed.bluematt.me",
      "seed.bitcoin.jonasschnelli.ch",
      "seed.btc.petertodd.net",
      "seed.bitcoin.sprovoost.nl",
      "dnsseed.emzy.de",
      "seed.bitcoin.wiz.biz",
      "seed.mainnet.achownodes.xyz",
    ],
  },
  testnet3: {
    name: "testnet3",
    id: "testnet3",
    chain: "test",
    magic: "0b110907",
    port: 18333,
    rpcPort: 18332,
    subfolder: "testnet3",
    genesisHash: "000000000933ea01ad0ee984209779baaec3ced90fa3f408719526f8d77f4943",
    halvingBlocks: 210_000,
    ...TEST_ADDRESSES,
    dnsSeeds: [
      "testnet-seed.bitcoin.jonasschnelli.ch",
      "seed.tbtc.petertodd.net",
      "seed.testnet.bitcoin.sprovoost.nl",
      "testnet-seed.bluematt.me",
      "seed.testnet.achownodes.xyz",
    ],
  },
  testnet4: {
    name: "testnet4",
    id: "testnet4",
    chain: "testnet4",
    magic: "1c163f28",
    port: 48333,
    rpcPort: 48332,
    subfolder: "testnet4",
    genesisHash: "00000000da84f2bafbbc53dee25a72ae507ff4914b867c565be350b0da8bf043",
    halvingBlocks: 210_000,
    ...TEST_ADDRESSES,
    dnsSeeds: ["seed.testnet4.bitcoin.sprovoost.nl", "seed.testnet4.wiz.biz"],
  },
  signet: {
    name: "signet",
    id: "signet",
    chain: "signet",
    magic: "0a03cf40",
    port: 38333,
    rpcPort: 38332,
    subfolder: "signet",
    genesisHash: "00000008819873e925422c1ff0f99f7cc9bbb232af63a077a480a3633bee1ef6",
    halvingBlocks: 210_000,
    ...TEST_ADDRESSES,
    dnsSeeds: ["seed.signet.bitcoin.sprovoost.nl", "seed.signet.achownodes.xyz"],
  },
  regtest: {
    name: "regtest",
    id: "regtest",
    chain: "regtest",
    magic: "fabfb5da",
    port: 18444,
    rpcPort: 18443,
    subfolder: "regtest",
    genesisHash: "0f9188f13cb7b2c71f2a335e3a4fc328bf5beb436012afca590b1a11466e2206",
    halvingBlocks: 150,
    ...TEST_ADDRESSES,
    bech32Prefix: "bcrt",
    dnsSeeds: [],
  },
};

/** Returns the signet whose blocks satisfy this challenge script (BIP325). */
export function signetOf(challengeHex: string): Network {
  const magic = sha256d(new ByteWriter().sized(Uint8Array.fromHex(challengeHex)).finish()).subarray(0, 4).toHex();
  return networkByMagic(magic);
}

/** Returns undefined if no network has this id. */
export function networkById(id: string): Network | undefined {
  const magic = /^signet-([\da-f]{8})$/.exec(id)?.[1];
  if (magic !== undefined) return { ...NETWORKS.signet, id, magic, dnsSeeds: [] };
  return Object.values(NETWORKS).find((network) => network.id === id);
}

/** Any magic that no standard network has is taken to be a custom signet's. */
export function networkByMagic(magic: string): Network {
  return Object.values(NETWORKS).find((network) => network.magic === magic) ?? networkById(`signet-${magic}`)!;
}
