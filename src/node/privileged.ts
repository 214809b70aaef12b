import { BitcensusError, messageOf, UsageError } from "../base/errors.ts";
import { abortable } from "../base/abort.ts";
import { printable } from "../base/text.ts";
import type { ChainNode } from "./chain_node.ts";
import { MethodUnavailableError } from "./errors.ts";
import { rpcFailure } from "./rpc.ts";

/** Each of these calls reads every coin. */
const TIMEOUT_MS = 4 * 3_600_000;

/** Calls `dumptxoutset`, `gettxoutsetinfo` or `scantxoutset`, which a web-facing RPC user is often denied. */
export type PrivilegedCall = <Result>(method: string, ...parameters: unknown[]) => Promise<Result>;

/** A parameter that `bitcoin-cli` reads as JSON even though it is a string. */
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
function wordsOf(command: string): string[] {
  const word = /(?:[^\s"']+|"[^"]*"|'[^']*')+/g;
  if (command.replace(word, "").trim() !== "") throw new UsageError("--bitcoin-cli has a quote that is not closed");
  return (command.match(word) ?? []).map((text) => text.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

function throughCli([program = "", ...words]: readonly string[], signal: AbortSignal): PrivilegedCall {
  return async (method, ...parameters) => {
    const texts = parameters.map((parameter) => typeof parameter === "string" ? parameter : JSON.stringify(parameter));
    const args = [...words, "-rpcclienttimeout=0", method, ...texts];
    const run = Promise.try(() => new Deno.Command(program, { args, stdin: "null", signal }).output());
    const output = await abortable(run, signal).catch((cause) => {
      throw new BitcensusError(`Cannot run --bitcoin-cli: ${messageOf(cause)}`, { cause });
    });
    const [stdout, stderr] = [output.stdout, output.stderr].map((bytes) => new TextDecoder().decode(bytes).trim());
    const [, code, message] = /^error code: (-?\d+)\s+error message:\s*(.*)/s.exec(stderr!) ?? [];
    if (code !== undefined) throw rpcFailure(method, Number(code), message!);
    if (!output.success) {
      throw new BitcensusError(`--bitcoin-cli failed at ${method}: ${printable(stderr!.slice(0, 500))}`);
    }
    try {
      return JSON.parse(stdout!);
    } catch (cause) {
      throw new BitcensusError(`--bitcoin-cli answered ${method} with something other than JSON`, { cause });
    }
  };
}

/** Through `cli` if one is given, else as the RPC user. */
export function privilegedCalls(node: ChainNode, cli: string | undefined): PrivilegedCall {
  if (cli !== undefined) return throughCli(wordsOf(cli), node.signal);
  return <Result>(method: string, ...parameters: unknown[]) =>
    node.callOnce<Result>(method, parameters, TIMEOUT_MS).catch((error) => {
      if (error instanceof MethodUnavailableError) {
        error.message += `, or give --bitcoin-cli "sudo -n -u bitcoin bitcoin-cli"`;
      }
      throw error;
    });
}
