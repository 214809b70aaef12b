import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { unescape } from "node:querystring";
import { UsageError } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { contentLines, readText } from "../base/text.ts";
import { formatEndpoint } from "../bitcoin/endpoint.ts";
import { type Network, NETWORKS } from "../bitcoin/networks.ts";

const CONF_BYTES_MAX = 1_000_000;

/** Where the node listens and how to log in. `url` holds no credentials. */
export type NodeAddress =
  & { readonly url: string }
  & ({ readonly cookiePath: string } | { readonly user: string; readonly password: string });

export interface NodeHints {
  readonly rpcUrl?: string;
  readonly rpcHost?: string;
  readonly rpcPort?: number;
  readonly rpcUser?: string;
  readonly rpcPassword?: string;
  readonly rpcCookie?: string;
  readonly bitcoinDir?: string;
}

export function bitcoinDirOf(hints: NodeHints): string {
  const standard = Deno.build.os === "darwin" ? "Library/Application Support/Bitcoin" : ".bitcoin";
  return hints.bitcoinDir ?? join(homedir(), standard);
}

/** The settings of `bitcoin.conf` that apply to a network. As in Core, its section wins, then the first value. */
export function readBitcoinConf(folder: string, network: Network): Map<string, string> {
  const path = join(folder, "bitcoin.conf");
  let text: string;
  try {
    text = readText(path, "node's settings", CONF_BYTES_MAX);
  } catch (error) {
    // The file is optional, and often readable by the node's user alone.
    const { cause } = error as Error;
    if (cause instanceof Deno.errors.NotFound || cause instanceof Deno.errors.PermissionDenied) return new Map();
    throw error;
  }
  const general: [string, string][] = [];
  const particular: [string, string][] = [];
  let section: string | undefined;
  for (const line of contentLines(text)) {
    section = /^\[(\w+)\]/.exec(line.text)?.[1] ?? section;
    const [, scope = section, name, value] = /^(?:(\w+)\.)?(\w+)\s*=\s*([^#]*)/.exec(line.text) ?? [];
    if (name === undefined) continue;
    if (scope === network.chain) particular.unshift([name, value!.trim()]);
    else if (scope === undefined && (name !== "rpcport" || network.name === "mainnet")) {
      general.unshift([name, value!.trim()]);
    }
  }
  return new Map([...general, ...particular]);
}

function parseUrl(text: string): { url: string; user?: string; password?: string } {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (url === null || !/^https?:$/.test(url.protocol) || url.hash !== "" || url.pathname.includes("@")) {
    throw new UsageError("--rpc-url must look like http://USER:PASSWORD@HOST:PORT, with # / ? in it percent-encoded");
  }
  const bare = { url: url.origin + url.pathname };
  return url.username === "" ? bare : { ...bare, user: unescape(url.username), password: unescape(url.password) };
}

export function isLoopback(url: string): boolean {
  return /^(127\.[\d.]+|localhost|\[::1\])$/.test(new URL(url).hostname);
}

/** Flags first, then `bitcoin.conf`, then Core's defaults. */
export function locateNode(hints: NodeHints, network: Network): NodeAddress {
  const folder = bitcoinDirOf(hints);
  const given = hints.rpcUrl === undefined ? undefined : parseUrl(hints.rpcUrl);
  // A node named by its address is not the one that the default folder describes: its password must not go there.
  const namedApart = hints.bitcoinDir === undefined && (given !== undefined || hints.rpcHost !== undefined);
  const conf = namedApart ? new Map<string, string>() : readBitcoinConf(folder, network);
  const port = hints.rpcPort ?? Number(conf.get("rpcport") ?? network.rpcPort);
  if (given === undefined && !(Number.isInteger(port) && port > 0 && port < 65536)) {
    throw new UsageError(`rpcport in ${join(folder, "bitcoin.conf")} is not a port's number`);
  }
  const { url } = given ?? parseUrl(formatEndpoint({ host: hints.rpcHost ?? "127.0.0.1", port }));

  const user = given?.user ?? hints.rpcUser;
  if (hints.rpcCookie !== undefined && given?.user === undefined) return { url, cookiePath: hints.rpcCookie };
  if (user !== undefined) {
    const password = given?.password || hints.rpcPassword;
    if (password === undefined) {
      throw new UsageError("The RPC user has no password. Set RPC_PASS or --rpc-password-file");
    }
    return { url, user, password };
  }
  const password = conf.get("rpcpassword");
  if (password !== undefined) return { url, user: conf.get("rpcuser") ?? "", password };
  if (namedApart && !isLoopback(url)) {
    throw new UsageError(`There are no credentials for the node at ${url}. Give --rpc-user or --rpc-cookie`);
  }
  return { url, cookiePath: resolve(folder, network.subfolder, conf.get("rpccookiefile") ?? ".cookie") };
}

/** False when nothing names a node and none has left a cookie or password at Core's default place. */
export function nodeIsKnown(hints: NodeHints, network: Network): boolean {
  const { rpcUrl, rpcHost, rpcPort, rpcUser, rpcCookie, bitcoinDir } = hints;
  if ((rpcUrl ?? rpcHost ?? rpcPort ?? rpcUser ?? rpcCookie ?? bitcoinDir) !== undefined) return true;
  const address = locateNode(hints, network);
  return !("cookiePath" in address) || statIfVisible(address.cookiePath) !== undefined;
}

/** The network to look for a node on when none is named: the one that has a cookie, mainnet before any other. */
export function likelyNetwork(hints: NodeHints): Network {
  const all = Object.values(NETWORKS);
  const { rpcCookie } = hints;
  const found = all.filter(({ subfolder }) =>
    rpcCookie === undefined
      ? statIfVisible(join(bitcoinDirOf(hints), subfolder, ".cookie")) !== undefined
      : subfolder !== "" && resolve(rpcCookie).endsWith(`/${subfolder}/.cookie`)
  );
  if (found.length > 1 && found[0] !== NETWORKS.mainnet) {
    throw new UsageError(`Nodes run here on ${found.map(({ name }) => name).join(" and ")}. Choose one with --network`);
  }
  return found[0] ?? NETWORKS.mainnet;
}
