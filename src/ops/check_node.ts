import { grouped, printable } from "../base/text.ts";
import { checkNodeHistory } from "../index/preflight.ts";
import type { ChainAccess } from "../index/job.ts";
import type { ChainNode } from "../node/chain_node.ts";
import { MethodForbiddenError, MethodUnavailableError, RpcError } from "../node/errors.ts";
import type { NodeAddress } from "../node/locate.ts";
import { RpcClient } from "../node/rpc.ts";
import { attempt, fail, type Finding, ok, warn } from "./finding.ts";

const NEEDED = ["getblockcount", "getblockhash", "getblock"];
const HELPFUL = [
  ...["getblockchaininfo", "getblockheader", "getchainstates", "getchaintips", "getchaintxstats"],
  ...["getnetworkinfo", "getnodeaddresses", "getpeerinfo"],
];
const PRIVILEGED = ["dumptxoutset", "gettxoutsetinfo", "scantxoutset"];
/** More than any method takes, so the node answers with its help and runs nothing. */
const TOO_MANY_PARAMETERS: readonly null[] = new Array(20).fill(null);
const TIMEOUT_MS = 10_000;
const CORE = { index: 23, richList: 29 };

async function forbiddenMethods(
  address: NodeAddress,
  methods: readonly string[],
  signal: AbortSignal,
): Promise<string[]> {
  using rpc = new RpcClient(address);
  const forbidden: string[] = [];
  for (const method of methods) {
    await rpc.call(method, TOO_MANY_PARAMETERS, { signal, timeoutMs: TIMEOUT_MS }).catch((error) => {
      if (error instanceof MethodForbiddenError) forbidden.push(method);
      else if (!(error instanceof RpcError || error instanceof MethodUnavailableError)) throw error;
    });
  }
  return forbidden;
}

/** `viaCli`: the calls that read every coin are made with `--bitcoin-cli`. */
export async function checkAccess(address: NodeAddress, viaCli: boolean, signal: AbortSignal): Promise<Finding[]> {
  const wanted = [...NEEDED, ...HELPFUL, ...viaCli ? [] : PRIVILEGED];
  const forbidden = await forbiddenMethods(address, wanted, signal);
  const login = ok(
    "auth",
    `${address.url} takes ${"user" in address ? `the user ${address.user}` : address.cookiePath}`,
  );
  if (forbidden.length === 0) return [login, ok("whitelist", "every method is allowed")];
  const detail = `this user may not call ${forbidden.join(", ")}`;
  const instead = forbidden.some((method) => PRIVILEGED.includes(method))
    ? `The last three methods can go through --bitcoin-cli "sudo -n -u bitcoin bitcoin-cli" instead. `
    : "";
  // Core intersects a user's lines, so a second one would allow nothing more.
  const remedy =
    `${instead}Put this in place of the user's line in bitcoin.conf, keep the methods that other programs use, and ` +
    `restart the node: rpcwhitelist=${"user" in address ? address.user : "__cookie__"}:${wanted.join(",")}`;
  const finding = (forbidden.some((method) => NEEDED.includes(method)) ? fail : warn)("whitelist", detail, remedy);
  // The node gives the same refusal to a host that it does not allow, before it looks at the credentials.
  return forbidden.length < wanted.length
    ? [login, finding]
    : [{ ...finding, remedy: `Check rpcallowip. ${finding.remedy}` }];
}

async function checkVersion(node: ChainNode): Promise<Finding> {
  const info = await node.optional<{ version: number; subversion: string }>("getnetworkinfo");
  if (info === undefined) return warn("version", "the node does not say", "Allow getnetworkinfo");
  const [major, name] = [Math.floor(info.version / 10_000), printable(info.subversion)];
  if (major >= CORE.richList) return ok("version", name);
  const job = major < CORE.index ? "index and rich-list" : "rich-list";
  return fail("version", `${name} is too old for ${job}`, `Upgrade to Bitcoin Core ${CORE.richList} or newer`);
}

export async function checkChain(access: ChainAccess): Promise<Finding[]> {
  const { node, network } = access;
  return [
    await checkVersion(node),
    ...await attempt("history", async () => {
      await checkNodeHistory(access, 0);
      return [ok("history", `${network.id} is synced and not pruned, at block ${grouped(await node.height())}`)];
    }),
  ];
}
