/** Reads `bitcoin.conf` by the rules of Core's `common/config.cpp` and `common/settings.cpp`. */
import { resolve } from "node:path";
import { messageOf, UsageError } from "../../base/errors.ts";
import { LINE_BREAK, readText } from "../../base/text.ts";
import { type Network, NETWORKS, signetOf } from "../../bitcoin/networks.ts";

const CONF_BYTES_MAX = 1_000_000;
/** Core applies these settings only to mainnet, unless they are written in a network's section. */
const NETWORK_ONLY = ["rpcbind", "rpcport", "wallet", "walletdir"];
const NETWORK_SWITCHES = {
  regtest: NETWORKS.regtest,
  signet: NETWORKS.signet,
  testnet: NETWORKS.testnet3,
  testnet4: NETWORKS.testnet4,
};

/** Parses a boolean as Core does: true if it is empty or starts with a number other than 0. */
function isOn(value: string): boolean {
  return value === "" || Boolean(parseInt(value, 10));
}

export class BitcoinConf {
  /** These files exist but could not be read, usually because only the node's user may read them. */
  readonly unreadable: string[] = [];
  /** The keys are `section.name`. A negation, such as `norpcbind=1`, empties a setting's list. */
  readonly #values = new Map<string, string[]>();

  /** Adds a file's settings. Returns false if the file cannot be read, or throws if it is `required`. */
  read(path: string, { required = false } = {}): boolean {
    let text: string;
    try {
      text = readText(path, "node's settings", CONF_BYTES_MAX, { allowsBadBytes: true });
    } catch (error) {
      const { cause } = error as Error;
      if (required) throw new UsageError(`--bitcoin-conf: ${messageOf(error)}`, { cause });
      if (!(cause instanceof Deno.errors.NotFound)) this.unreadable.push(path);
      return false;
    }
    let header = "";
    for (const line of text.split(LINE_BREAK).map((raw) => raw.replace(/#.*/s, "").trim())) {
      header = /^\[(.*)\]$/.exec(line)?.[1] ?? header;
      const [, section = header, negated, name, value = ""] = /^(?:(\w+)\.)?(no)?(\w+)\s*=\s*(.*)$/s.exec(line) ?? [];
      if (name === undefined) continue;
      const key = `${section}.${name}`;
      if (negated && isOn(value)) this.#values.set(key, []);
      else this.#values.set(key, [...this.#values.get(key) ?? [], negated ? "1" : value]);
    }
    return true;
  }

  /** Follows the `includeconf` lines read so far. Core does not follow those of an included file. */
  readIncludes(folder: string, network: Network): void {
    for (const name of this.all("includeconf", network)) {
      // bitcoind looks in the folder that it was started with, and bitcoin-cli may look in the one that datadir names.
      const folders = new Set([folder, this.get("datadir") || folder]);
      folders.values().some((each) => this.read(resolve(each, name)));
    }
  }

  /** Returns every value of a setting, those in the network's section first. */
  all(name: string, network?: Network): string[] {
    const inSection = network && this.#values.get(`${network.chain}.${name}`);
    const sectionOnly = inSection?.length === 0 || (NETWORK_ONLY.includes(name) && network?.name !== "mainnet");
    return [...inSection ?? [], ...sectionOnly ? [] : this.#values.get(`.${name}`) ?? []];
  }

  /** Returns the first value of a setting, which is the one that Core uses. */
  get(name: string, network?: Network): string | undefined {
    return this.all(name, network)[0];
  }

  /** Returns `rpcuser` and `rpcpassword`, or undefined if the node uses a cookie. Core reads a negated one as "0". */
  login(network: Network): { user: string; password: string } | undefined {
    const [user, password] = ["rpcuser", "rpcpassword"].map((name) => {
      const isSet = this.#values.has(`${network.chain}.${name}`) || this.#values.has(`.${name}`);
      return this.get(name, network) ?? (isSet ? "0" : "");
    });
    return password ? { user: user!, password } : undefined;
  }

  /** Returns the network that the file selects, if it selects one. */
  network(): Network | undefined {
    // Unlike other settings, a network switch takes its last value.
    const switched = Object.entries(NETWORK_SWITCHES).find(([name]) => isOn(this.all(name).at(-1) ?? "0"))?.[1];
    const network = switched ?? Object.values(NETWORKS).find(({ chain }) => chain === this.get("chain"));
    return network === NETWORKS.signet ? this.signet() : network;
  }

  /** Returns the signet that a node with these settings would join. */
  signet(): Network {
    const challenge = this.get("signetchallenge", NETWORKS.signet) ?? "";
    return /^([\da-f]{2})+$/i.test(challenge) ? signetOf(challenge) : NETWORKS.signet;
  }
}
