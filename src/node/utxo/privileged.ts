import { BitcensusError, messageOf, UsageError } from "../../base/errors.ts";
import { abortable } from "../../base/abort.ts";
import { HOUR_MS } from "../../base/days.ts";
import { printable } from "../../base/text.ts";
import type { ChainNode } from "../chain_node.ts";
import { MethodForbiddenError, NodeUnavailableError, RpcError } from "../errors.ts";
import { isTransientStatus } from "../rpc/http.ts";
import { rpcFailure } from "../rpc/client.ts";
import { bitcoinCliFlag } from "../rpc/session.ts";

/** The timeout is long, because each of these calls reads the whole UTXO set. */
const TIMEOUT_MS = 4 * HOUR_MS;

/** Calls `dumptxoutset`, `gettxoutsetinfo` or `scantxoutset`, which a web-facing RPC user is often denied. */
export type PrivilegedCall = <Result>(method: string, ...parameters: unknown[]) => Promise<Result>;

/** Marks a string parameter that `bitcoin-cli` parses as JSON, and that must therefore be passed with quotes. */
export class JsonText {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  toJSON(): string {
    return this.#text;
  }
}

/** Splits a command at spaces outside quotes. No shell sees it, so nothing else is special. */
function splitCommand(command: string): string[] {
  const word = /(?:[^\s"']+|"[^"]*"|'[^']*')+/g;
  if (command.replace(word, "").trim() !== "") throw new UsageError("--bitcoin-cli has a quote that is not closed");
  return (command.match(word) ?? []).map((text) => text.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/**
 * Turns bitcoin-cli's stderr into an error. A connection failure is retried only if an earlier call succeeded
 * (`hasWorked`); otherwise the command is more likely misconfigured.
 */
function cliFailure(method: string, stderr: string, hasWorked: boolean): BitcensusError {
  const [, code, reason] = /^error code: (-?\d+)\s+error message:\s*(.*)/s.exec(stderr) ?? [];
  if (code !== undefined) return rpcFailure(method, Number(code), reason!);
  const message = `--bitcoin-cli failed at ${method}: ${printable(stderr.slice(0, 500))}`;
  // bitcoin-cli reports HTTP 503 as "Server response", without the number.
  const status = stderr.includes("Server response:") ? 503 : Number(/HTTP error (\d+)/.exec(stderr)?.[1]);
  if (isTransientStatus(status)) return new NodeUnavailableError(message, "busy");
  const down = hasWorked && stderr.includes("Could not connect");
  return down ? new NodeUnavailableError(message, "down") : new BitcensusError(message);
}

function callsThroughCli([program = "", ...words]: readonly string[], signal: AbortSignal): PrivilegedCall {
  let hasWorked = false;
  return async (method, ...parameters) => {
    const texts = parameters.map((parameter) => typeof parameter === "string" ? parameter : JSON.stringify(parameter));
    const args = [...words, "-rpcclienttimeout=0", method, ...texts];
    const run = Promise.try(() => new Deno.Command(program, { args, stdin: "null", signal }).output());
    const output = await abortable(run, signal).catch((cause) => {
      throw new BitcensusError(
        `Cannot run --bitcoin-cli: ${messageOf(cause)}. Give the full path of a program that this user may run`,
        { cause },
      );
    });
    const decoder = new TextDecoder();
    if (!output.success) throw cliFailure(method, decoder.decode(output.stderr).trim(), hasWorked);
    hasWorked = true;
    try {
      return JSON.parse(decoder.decode(output.stdout));
    } catch (cause) {
      throw new BitcensusError(`--bitcoin-cli answered ${method} with something other than JSON`, { cause });
    }
  };
}

function callsThroughRpc(node: ChainNode): PrivilegedCall {
  return <Result>(method: string, ...parameters: unknown[]) =>
    node.callOnce<Result>(method, parameters, TIMEOUT_MS).catch((error) => {
      const flag = error instanceof MethodForbiddenError && bitcoinCliFlag(node.address);
      if (flag) error.message += `, or set rpcwhitelistdefault=0 and give ${flag}`;
      throw error;
    });
}

/**
 * Sends privileged calls through `cli` if one is given, or else as the RPC user. Read-only calls are retried while the
 * node is unavailable. `dumptxoutset` writes a file, so retrying it is left to the caller.
 */
export function privilegedCalls(node: ChainNode, cli: string | undefined): PrivilegedCall {
  const send = cli === undefined ? callsThroughRpc(node) : callsThroughCli(splitCommand(cli), node.signal);
  return <Result>(method: string, ...parameters: unknown[]) => {
    if (method === "dumptxoutset") return send<Result>(method, ...parameters);
    const attempt = (): Promise<Result> =>
      send<Result>(method, ...parameters).catch((error) => {
        // The node runs one scan at a time, and keeps running one whose reply was lost. Wait for it to end.
        const scanning = error instanceof RpcError && error.message.includes("already in progress");
        throw scanning ? new NodeUnavailableError(error.message, "busy", { cause: error }) : error;
      });
    return node.retry(attempt, { failOn: "stalled" });
  };
}
