import { basename, dirname, join, resolve } from "node:path";
import { unescape } from "node:querystring";
import { UsageError } from "../../base/errors.ts";
import { isDenied, statIfVisible } from "../../base/files.ts";
import { quoted } from "../../base/text.ts";
import { formatEndpoint, splitHostPort } from "../../bitcoin/p2p/endpoint.ts";
import { type Network, NETWORKS } from "../../bitcoin/networks.ts";
import { BitcoinConf } from "./bitcoin_conf.ts";
import {
  customSignetsIn,
  type FolderHints,
  holdsNode,
  networkOfSubfolder,
  type NodeFiles,
  nodeFilesOf,
  readBitcoinConf,
} from "./data_folder.ts";

const LOCALHOST = "127.0.0.1";
/** A server that listens on every address is reached over loopback. */
const LOOPBACK_BY_WILDCARD: ReadonlyMap<string, string> = new Map([["0.0.0.0", LOCALHOST], ["::", "::1"]]);

export type Login = { readonly cookiePath: string } | { readonly user: string; readonly password: string };

/** Says where the node listens and how to log in. `url` holds no credentials. */
export type NodeAddress = Login & {
  readonly url: string;
  /**
   * A password login to a local node also knows the node's cookie. `fallback` allows its use if the login is refused.
   */
  readonly localCookie?: { readonly path: string; readonly fallback: boolean };
  /** This is set once the node has accepted the login, so that a later refusal of its cookie is taken for a restart. */
  readonly hasWorked?: true;
  /** The first call tries these addresses too, if this one is down or refuses the login. */
  readonly alternatives?: readonly NodeAddress[];
};

export interface NodeHints extends FolderHints {
  readonly rpcUrl?: string;
  readonly rpcHost?: string;
  readonly rpcPort?: number;
  readonly rpcUser?: string;
  readonly rpcPassword?: string;
  readonly rpcCookie?: string;
  readonly rpcCookieFallback?: boolean;
}

interface Endpoint {
  readonly host: string;
  readonly port: number;
}

function parseUrl(text: string): { url: string; user?: string; password?: string } {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (
    url === null || !/^https?:$/.test(url.protocol) || url.hash !== "" || `${url.pathname}${url.search}`.includes("@")
  ) {
    throw new UsageError("--rpc-url must look like http://USER:PASSWORD@HOST:PORT, with # / ? in it percent-encoded");
  }
  const bare = { url: url.origin + url.pathname };
  return url.username === "" ? bare : { ...bare, user: unescape(url.username), password: unescape(url.password) };
}

function urlOf(endpoint: Endpoint): string {
  return parseUrl(formatEndpoint(endpoint)).url;
}

export function isLoopback(url: string): boolean {
  return /^(127\.[\d.]+|localhost|\[::1\])$/.test(new URL(url).hostname);
}

/**
 * Tells whether the options give an address but no folder or bitcoin.conf. The default bitcoin.conf is then ignored.
 */
export function isNamedByAddress({ rpcUrl, rpcHost, bitcoinDir, bitcoinConf }: NodeHints): boolean {
  return (bitcoinDir ?? bitcoinConf) === undefined && (rpcUrl ?? rpcHost) !== undefined;
}

function hasLoginOption(hints: NodeHints): boolean {
  return (hints.rpcUser ?? hints.rpcCookie) !== undefined;
}

function confPort(conf: BitcoinConf, network: Network): number | undefined {
  const text = conf.get("rpcport", network);
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) > 0 && Number(text) < 65536) return Number(text);
  throw new UsageError(`rpcport in bitcoin.conf is ${quoted(text)}, which is not a port's number`);
}

function confEndpoint(name: string, text: string, defaultPort: number): Endpoint {
  const parts = text === "" ? { host: LOCALHOST, port: undefined } : splitHostPort(text);
  if (parts === undefined) throw new UsageError(`${name} in bitcoin.conf is ${quoted(text)}, which is not HOST:PORT`);
  return { host: LOOPBACK_BY_WILDCARD.get(parts.host) ?? parts.host, port: parts.port || defaultPort };
}

/**
 * Lists the URLs where the node may listen, likeliest first. There are several, because its command line can override
 * bitcoin.conf.
 */
function candidateUrls(hints: NodeHints, files: NodeFiles, network: Network): string[] {
  if (hints.rpcUrl !== undefined) return [parseUrl(hints.rpcUrl).url];
  const conf = isNamedByAddress(hints) ? new BitcoinConf() : files.conf;
  const rpcPort = hints.rpcPort ?? confPort(conf, network);
  const usual = { host: LOCALHOST, port: rpcPort ?? network.rpcPort };
  // The server ignores rpcbind unless rpcallowip is set too.
  const binds = conf.get("rpcallowip", network) === undefined ? [] : conf.all("rpcbind", network);
  const bound = binds.map((text) => confEndpoint("rpcbind", text, usual.port))
    .sort((a, b) => Number(isLoopback(urlOf(b))) - Number(isLoopback(urlOf(a))));
  // As in bitcoin-cli, rpcport overrides the port in rpcconnect.
  const connect = conf.all("rpcconnect", network).slice(0, 1)
    .map((text) => confEndpoint("rpcconnect", text, usual.port))
    .map(({ host, port }) => ({ host, port: rpcPort ?? port }));
  const listensAsUsual = bound.length === 0 || bound.some((endpoint) => urlOf(endpoint) === urlOf(usual));
  const usualFirst = listensAsUsual && (holdsNode(files) || hasLoginOption(hints));
  const urls = [...usualFirst ? [usual] : [], ...connect, ...bound, usual]
    .map(({ host, port }) => urlOf({ host: hints.rpcHost ?? host, port: hints.rpcPort ?? port }));
  return [...new Set(urls)];
}

function addressWithLogin(url: string, hints: NodeHints, files: NodeFiles, network: Network): NodeAddress {
  const given = hints.rpcUrl === undefined ? undefined : parseUrl(hints.rpcUrl);
  const { conf, cookiePath } = files;
  if (hints.rpcCookie !== undefined && given?.user === undefined) return { url, cookiePath: hints.rpcCookie };
  const user = given?.user ?? hints.rpcUser;
  if (user !== undefined) {
    const password = given?.password || hints.rpcPassword;
    if (password === undefined) {
      throw new UsageError("The RPC user has no password. Set RPC_PASS or --rpc-password-file");
    }
    const isLocal = isLoopback(url) || (hints.rpcUrl ?? hints.rpcHost) === undefined;
    const localCookie = { path: hints.rpcCookie ?? cookiePath, fallback: hints.rpcCookieFallback ?? false };
    return isLocal ? { url, user, password, localCookie } : { url, user, password };
  }
  if (isNamedByAddress(hints)) {
    // Never send the password in the default bitcoin.conf to a node that it may not belong to.
    if (isLoopback(url)) return { url, cookiePath };
    throw new UsageError(`There are no credentials for the node at ${url}. Give --rpc-user or --rpc-cookie`);
  }
  return { url, ...conf.login(network) ?? { cookiePath } };
}

function candidateAddresses(hints: NodeHints, network: Network): NodeAddress[] {
  const files = nodeFilesOf(hints, network);
  return candidateUrls(hints, files, network).map((url) => addressWithLogin(url, hints, files, network));
}

function withAlternatives([first, ...alternatives]: readonly NodeAddress[]): NodeAddress {
  return alternatives.length === 0 ? first! : { ...first!, alternatives };
}

/** Finds the node from the flags, then `bitcoin.conf`, then Core's defaults. With no network, tries each likely one. */
export function locateNode(hints: NodeHints, network?: Network): NodeAddress {
  const addresses = (network ? [network] : likelyNetworks(hints)).flatMap((each) => candidateAddresses(hints, each));
  return withAlternatives([...new Map(addresses.map((address) => [JSON.stringify(address), address])).values()]);
}

/** Tells whether an option names a node, or Core's default folder holds a cookie or a password. */
export function isNodeConfigured(hints: NodeHints, network: Network): boolean {
  const { rpcUrl, rpcHost, rpcPort, rpcUser, rpcCookie, bitcoinDir, bitcoinConf } = hints;
  if ((rpcUrl ?? rpcHost ?? rpcPort ?? rpcUser ?? rpcCookie ?? bitcoinDir ?? bitcoinConf) !== undefined) return true;
  const address = locateNode(hints, network);
  return !("cookiePath" in address) || statIfVisible(address.cookiePath) !== undefined;
}

/** Tells whether a node that does not answer should have: one is configured, or has run here on this network. */
export function isNodeExpected(hints: NodeHints, network: Network): boolean {
  return isNodeConfigured(hints, network) || holdsNode(nodeFilesOf(hints, network));
}

/** Lists the networks on which a node seems to run, mainnet first. */
function networksWithCookie(hints: NodeHints, conf: BitcoinConf): Network[] {
  if (hints.rpcCookie !== undefined) {
    const network = networkOfSubfolder(basename(dirname(resolve(hints.rpcCookie))));
    return network === undefined ? [] : [network];
  }
  const signets = customSignetsIn(nodeFilesOf(hints, NETWORKS.signet, conf).top);
  const networkByFolder = new Map(
    [...Object.values(NETWORKS), ...signets].map((network) => [nodeFilesOf(hints, network, conf).data, network]),
  );
  const networksWhere = (test: (cookiePath: string, folder: string) => unknown): Network[] =>
    [...networkByFolder].filter(([folder]) => test(join(folder, ".cookie"), folder)).map(([, network]) => network);
  const found = networksWhere(statIfVisible);
  if (found.length > 0 || conf.network() !== undefined) return found;
  // If the only network folder is one that this user may not enter, choose it, so that the error explains the
  // permission problem instead of reporting a missing mainnet cookie.
  const closed = networksWhere((cookiePath, folder) => isDenied(cookiePath) && statIfVisible(folder));
  const hasMainnet = holdsNode(nodeFilesOf(hints, NETWORKS.mainnet, conf));
  return closed.length === 1 && !hasMainnet && !hasLoginOption(hints) && !conf.get("rpcpassword") ? closed : [];
}

function networksWithBlocks(hints: NodeHints): Network[] {
  return Object.values(NETWORKS).filter((network) => holdsNode(nodeFilesOf(hints, network)));
}

/** Lists the networks to try when none is named: the one that has a cookie, and the one that `bitcoin.conf` selects. */
function likelyNetworks(hints: NodeHints): Network[] {
  const isRemote = isNamedByAddress(hints) && !isLoopback(parseUrl(hints.rpcUrl ?? urlOfHost(hints.rpcHost!)).url);
  const conf = isRemote ? new BitcoinConf() : readBitcoinConf(hints);
  const found = networksWithCookie(hints, conf);
  const configured = conf.network();
  if (found.length > 1 && found[0] !== NETWORKS.mainnet) {
    if (configured !== undefined) return [configured];
    throw new UsageError(`Nodes run here on ${found.map(({ id }) => id).join(" and ")}. Choose one with --network`);
  }
  const running = found[0] ?? NETWORKS.mainnet;
  if (configured === undefined) {
    // A node that takes its network from its command line leaves only its blocks when it stops.
    const held = found.length > 0 || isNamedByAddress(hints) || hasLoginOption(hints) ? [] : networksWithBlocks(hints);
    return [...new Set([...held.length === 1 ? held : [], running])];
  }
  // Prefer the running node if a login or address was given: it may not be for the node in bitcoin.conf.
  const configuredFirst = found.length === 0 && !hasLoginOption(hints) && !isNamedByAddress(hints);
  return configuredFirst ? [configured, running] : [running, configured];
}

function urlOfHost(host: string): string {
  return urlOf({ host, port: NETWORKS.mainnet.rpcPort });
}

export function likelyNetwork(hints: NodeHints): Network {
  return likelyNetworks(hints)[0]!;
}

/** Tells the network of a node that does not answer, from its files. Returns undefined if they show no node. */
export function networkInFiles(hints: NodeHints): Network | undefined {
  // The files in the default folder need not be those of a node that is named by its address.
  if (isNamedByAddress(hints)) return undefined;
  const likely = likelyNetwork(hints);
  return likely !== NETWORKS.mainnet || holdsNode(nodeFilesOf(hints, likely)) ? likely : undefined;
}
