import { basename, dirname } from "node:path";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { isReadable, statIfVisible } from "../../base/files.ts";
import { shellWord } from "../../base/text.ts";
import { traverseAclCommands } from "../access_remedy.ts";
import { networkOfSubfolder } from "../config/data_folder.ts";
import { LoginRefusedError, MethodForbiddenError, NodeUnavailableError } from "../errors.ts";
import { type HttpReply, NodeHttp } from "./http.ts";
import type { Login, NodeAddress } from "../config/locate.ts";

const UNAUTHORIZED = 401;
const FORBIDDEN = 403;

export interface RpcRequest {
  readonly method: string;
  readonly body: string;
  readonly signal: AbortSignal;
  readonly timeoutMs: number;
}

function dataFolderOf(cookiePath: string): string {
  const folder = dirname(cookiePath);
  return networkOfSubfolder(basename(folder)) === undefined ? folder : dirname(folder);
}

function cookieRemedy(path: string): string {
  const passage = traverseAclCommands(Deno.uid()!, path).map((command) => `, then as root: ${command}`).join("");
  // If the data folder cannot be listed, mainnet was only a guess.
  const guessed = dataFolderOf(path) === dirname(path) ? "If the node is not on mainnet, give --network first. " : "";
  return `${guessed}Run as the node's user, or restart it with rpccookieperms=group and join its group${passage}`;
}

function readCookie(path: string): string {
  try {
    return Deno.readTextFileSync(path).trim();
  } catch (cause) {
    if (cause instanceof Deno.errors.NotFound) {
      throw new NodeUnavailableError(
        `There is no RPC cookie at ${path}. Start bitcoind, or name it with --bitcoin-dir, --bitcoin-conf, ` +
          "--rpc-cookie or --rpc-url",
        "down",
      );
    }
    const remedy = cause instanceof Deno.errors.PermissionDenied ? cookieRemedy(path) : "Check --rpc-cookie";
    throw new BitcensusError(`Cannot read the RPC cookie: ${messageOf(cause)}. ${remedy}`, { cause });
  }
}

/** The local node's cookie, if the login is a user's and this Unix user can read the cookie. */
function readableCookie({ localCookie }: NodeAddress): NodeAddress["localCookie"] {
  return localCookie !== undefined && isReadable(localCookie.path) ? localCookie : undefined;
}

/** Suggests a `--bitcoin-cli` flag that runs as the node's user, if this user cannot read the cookie directly. */
export function bitcoinCliFlag(address: NodeAddress): string | undefined {
  if (!("user" in address) || readableCookie(address) !== undefined) return undefined;
  const path = address.localCookie?.path;
  const datadir = path !== undefined && statIfVisible(dataFolderOf(path))
    ? ` -datadir=${shellWord(dataFolderOf(path))}`
    : "";
  return `--bitcoin-cli "sudo -n -u bitcoin bitcoin-cli${datadir}"`;
}

/** Suggests `--rpc-cookie-fallback`, if it is off and the node's cookie is readable. */
export function untriedCookieFlag(address: NodeAddress): string | undefined {
  return readableCookie(address)?.fallback === false ? "--rpc-cookie-fallback" : undefined;
}

/** Sends requests to one address with its login. */
export class RpcSession implements Disposable {
  readonly address: NodeAddress;
  readonly http: NodeHttp;
  usedFallback = false;
  /** The node logs each refusal, and delays the reply to a wrong password, so the login that last worked goes first. */
  #fallbackFirst = false;
  #cookie: string | undefined;

  constructor(address: NodeAddress) {
    this.address = address;
    this.http = new NodeHttp(address.url);
  }

  async post(request: RpcRequest): Promise<HttpReply> {
    const { address } = this;
    // Once the cookie has been used, keep trying it even if the file is gone: the node is just restarting.
    const cookie = this.usedFallback ? address.localCookie : readableCookie(address);
    const logins: Login[] = cookie?.fallback ? [address, { cookiePath: cookie.path }] : [address];
    let forbidden = false;
    for (const login of this.#fallbackFirst ? logins.toReversed() : logins) {
      const reply = await this.#postAs(login, request);
      if (reply.status !== UNAUTHORIZED && reply.status !== FORBIDDEN) {
        this.#fallbackFirst = login !== address;
        this.usedFallback ||= this.#fallbackFirst;
        return reply;
      }
      forbidden ||= reply.status === FORBIDDEN;
    }
    throw this.#refusal(forbidden, request.method);
  }

  [Symbol.dispose](): void {
    this.http[Symbol.dispose]();
  }

  async #postAs(login: Login, { body, signal, timeoutMs }: RpcRequest): Promise<HttpReply> {
    const send = (credentials: string): Promise<HttpReply> => {
      const authorization = `Basic ${new TextEncoder().encode(credentials).toBase64()}`;
      return this.http.request({ body, authorization, timeoutMs, signal });
    };
    if ("user" in login) return await send(`${login.user}:${login.password}`);
    const used = this.#cookie ??= readCookie(login.cookiePath);
    const reply = await send(used);
    // A restarted node has a new cookie.
    const renewed = reply.status === UNAUTHORIZED && (this.#cookie = readCookie(login.cookiePath)) !== used;
    return renewed ? await send(this.#cookie) : reply;
  }

  #refusal(forbidden: boolean, method: string): BitcensusError {
    const { address } = this;
    const flag = untriedCookieFlag(address);
    const instead = flag === undefined ? "" : `, or let the node's cookie stand in with ${flag}`;
    if (forbidden) {
      return new MethodForbiddenError(
        `The node does not let this user call ${method}. Check rpcallowip, and add the method to rpcwhitelist${instead}`,
      );
    }
    const login = "cookiePath" in address ? `the cookie ${shellWord(address.cookiePath)}` : "the user and password";
    return new LoginRefusedError(`The node at ${this.http.url} refused the credentials. Check ${login}${instead}`);
  }
}
