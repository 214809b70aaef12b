import { basename, dirname } from "node:path";
import { BitcensusError } from "../../base/errors.ts";
import { isReadable, statIfVisible } from "../../base/files.ts";
import { reasonOf } from "../../base/system_errors.ts";
import { shellWord } from "../../base/text.ts";
import { traverseAclCommands } from "../access_remedy.ts";
import { networkOfSubfolder } from "../config/data_folder.ts";
import { LoginRefusedError, MethodForbiddenError, NodeUnavailableError } from "../errors.ts";
import { type HttpReply, NodeHttp } from "./http.ts";
import type { Login, NodeAddress } from "../config/locate.ts";

const UNAUTHORIZED = 401;
const FORBIDDEN = 403;
const NEW_COOKIE_MS = 5000;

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
  const aclHint = traverseAclCommands(Deno.uid()!, path).map((command) => `, then as root: ${command}`).join("");
  // If the data folder cannot be listed, mainnet was only a guess.
  const networkHint = dataFolderOf(path) === dirname(path)
    ? "If the node is not on mainnet, give --network first. "
    : "";
  return `${networkHint}Run as the node's user, or restart it with rpccookieperms=group and join its group${aclHint}`;
}

function readCookie(path: string, hasWorked = false): string {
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
    const isDenied = cause instanceof Deno.errors.PermissionDenied;
    const message = `Cannot read the RPC cookie ${path}: ${reasonOf(cause)}. ${
      isDenied ? cookieRemedy(path) : "Check --rpc-cookie"
    }`;
    // A node's systemd unit often makes a new cookie readable only a moment after the node has written it.
    const isNew = Math.abs(Date.now() - (statIfVisible(path)?.mtime?.getTime() ?? 0)) < NEW_COOKIE_MS;
    if (isDenied && hasWorked) throw new NodeUnavailableError(message, "down", { cause });
    throw isDenied && isNew
      ? new NodeUnavailableError(message, "busy", { cause })
      : new BitcensusError(message, { cause });
  }
}

/** Returns the local node's cookie, if the login is by password and this Unix user can read the cookie. */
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
  address: NodeAddress;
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
        if (!address.hasWorked) this.address = { ...address, hasWorked: true };
        return reply;
      }
      forbidden ||= reply.status === FORBIDDEN;
    }
    throw this.#refusalError(forbidden, request.method);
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
    const read = (): string => readCookie(login.cookiePath, this.address.hasWorked);
    this.#cookie ??= read();
    const sentCookie = this.#cookie;
    const reply = await send(sentCookie);
    if (reply.status !== UNAUTHORIZED) return reply;
    // A restarted node has a new cookie.
    this.#cookie = read();
    return this.#cookie === sentCookie ? reply : await send(this.#cookie);
  }

  #refusalError(forbidden: boolean, method: string): BitcensusError {
    const { address } = this;
    const flag = untriedCookieFlag(address);
    const instead = flag === undefined ? "" : `, or let the node's cookie stand in with ${flag}`;
    if (forbidden) {
      return new MethodForbiddenError(
        `The node does not let this user call ${method}. Check rpcallowip, and add the method to rpcwhitelist${instead}`,
      );
    }
    const login = "cookiePath" in address ? `the cookie ${shellWord(address.cookiePath)}` : "the user and password";
    const message = `The node at ${this.http.url} refused the credentials. Check ${login}${instead}`;
    // A copy of the cookie is out of date for a moment after the node restarts.
    return "cookiePath" in address && address.hasWorked
      ? new NodeUnavailableError(message, "down")
      : new LoginRefusedError(message);
  }
}
