import { grouped, printable } from "../base/text.ts";
import { checkNodeHistory } from "../index/build/preflight.ts";
import type { ChainAccess } from "../index/job.ts";
import type { ChainNode } from "../node/chain_node.ts";
import { MethodForbiddenError, MethodUnavailableError, RpcError } from "../node/errors.ts";
import type { NodeAddress } from "../node/config/locate.ts";
import { RpcClient } from "../node/rpc/client.ts";
import { bitcoinCliFlag, untriedCookieFlag } from "../node/rpc/session.ts";
import { fail, type Finding, ok, runCheck, warn } from "./finding.ts";

const REQUIRED_METHODS = ["getblockcount", "getblockhash", "getblock"];
const OPTIONAL_METHODS = [
  "getblockchaininfo",
  "getblockheader",
  "getchainstates",
  "getchaintips",
  "getchaintxstats",
  "getnetworkinfo",
  "getnodeaddresses",
  "getpeerinfo",
];
const PRIVILEGED_METHODS = ["dumptxoutset", "gettxoutsetinfo", "scantxoutset"];
/** No method takes this many parameters, so the node answers with its help text and runs nothing. */
const TOO_MANY_PARAMETERS: readonly null[] = new Array(20).fill(null);
const TIMEOUT_MS = 10_000;
const CORE_VERSION_MIN = { index: 23, richList: 29 };

async function forbiddenMethods(rpc: RpcClient, methods: readonly string[], signal: AbortSignal): Promise<string[]> {
  const forbidden: string[] = [];
  for (const method of methods) {
    await rpc.call(method, TOO_MANY_PARAMETERS, { signal, timeoutMs: TIMEOUT_MS }).catch((error) => {
      if (error instanceof MethodForbiddenError) forbidden.push(method);
      else if (!(error instanceof RpcError || error instanceof MethodUnavailableError)) throw error;
    });
  }
  return forbidden;
}

/** Returns a remedy that needs no change to the user's rpcwhitelist, if there is one. */
function whitelistWorkaround(address: NodeAddress, forbidden: readonly string[]): string | undefined {
  const flag = untriedCookieFlag(address);
  if (flag !== undefined) return `With ${flag}, the node's cookie is tried for these`;
  const privileged = forbidden.filter((method) => PRIVILEGED_METHODS.includes(method));
  const cliFlag = bitcoinCliFlag(address);
  return privileged.length > 0 && cliFlag !== undefined
    ? `With ${cliFlag} and rpcwhitelistdefault=0, the node's user calls ${privileged.join(", ")}`
    : undefined;
}

/**
 * Checks the RPC login and whitelist. `viaCli` means that `--bitcoin-cli` makes the calls that read the whole UTXO set.
 */
export async function checkAccess(located: NodeAddress, viaCli: boolean, signal: AbortSignal): Promise<Finding[]> {
  const wanted = [...REQUIRED_METHODS, ...OPTIONAL_METHODS, ...viaCli ? [] : PRIVILEGED_METHODS];
  using rpc = new RpcClient(located);
  const forbidden = await forbiddenMethods(rpc, wanted, signal);
  const { address } = rpc;
  const name = "user" in address ? `the user ${address.user}` : address.cookiePath;
  const accepted = rpc.usedFallback ? `${address.localCookie!.path} where it refuses ${name}` : name;
  const login = ok("auth", `${address.url} takes ${accepted}`);
  if (forbidden.length === 0) return [login, ok("whitelist", "every method is allowed")];
  const detail = `this user may not call ${forbidden.join(", ")}`;
  const workaround = whitelistWorkaround(address, forbidden);
  // The line must be replaced: Core allows only the methods that are on all of a user's rpcwhitelist lines.
  const remedy = (workaround === undefined ? "Put" : `${workaround}. Or put`) +
    " this in place of the user's line in bitcoin.conf, keep the methods that other programs use, and " +
    `restart the node: rpcwhitelist=${"user" in address ? address.user : "__cookie__"}:${wanted.join(",")}`;
  const isFatal = forbidden.some((method) => REQUIRED_METHODS.includes(method));
  const finding = isFatal ? fail("whitelist", detail, remedy) : warn("whitelist", detail, remedy);
  // If every method was refused, the cause may be rpcallowip, which gives the same HTTP 403.
  return forbidden.length < wanted.length
    ? [login, finding]
    : [{ ...finding, remedy: `Check rpcallowip. ${finding.remedy}` }];
}

async function checkVersion(node: ChainNode): Promise<Finding> {
  const info = await node.optional<{ version: number; subversion: string }>("getnetworkinfo");
  if (info === undefined) return warn("version", "the node does not say", "Allow getnetworkinfo");
  const major = Math.floor(info.version / 10_000);
  const name = printable(info.subversion);
  if (major >= CORE_VERSION_MIN.richList) return ok("version", name);
  const job = major < CORE_VERSION_MIN.index ? "index and rich-list" : "rich-list";
  return fail(
    "version",
    `${name} is too old for ${job}`,
    `Upgrade to Bitcoin Core ${CORE_VERSION_MIN.richList} or newer`,
  );
}

export async function checkChain(access: ChainAccess): Promise<Finding[]> {
  const { node, network } = access;
  return [
    await checkVersion(node),
    ...await runCheck("history", async () => {
      await checkNodeHistory(access, 0);
      return [ok("history", `${network.id} is synced and not pruned, at block ${grouped(await node.height())}`)];
    }),
  ];
}
