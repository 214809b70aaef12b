import { systemClock } from "../../src/base/clock.ts";
import { retry } from "../../src/base/retry.ts";
import { NodeUnavailableError } from "../../src/node/errors.ts";
import { RpcClient } from "../../src/node/rpc/client.ts";
import { freePort, run } from "./process.ts";

const START_ATTEMPTS = 1200;
const TICKS_PER_SECOND = 100;
const DIAL_NOBODY = "-connect=0 -dnsseed=0 -fixedseeds=0 -natpmp=0 -discover=0 -listenonion=0".split(" ");

/** The Bitcoin Core that `BITCOIND` names, on regtest and loopback. */
export class Bitcoind implements AsyncDisposable {
  readonly folder: string;
  readonly p2pPort: number = freePort();
  readonly rpcPort: number = freePort();
  readonly #flags: readonly string[];
  readonly #rpc: RpcClient;
  #process: Deno.ChildProcess | undefined;

  private constructor(folder: string, flags: readonly string[]) {
    this.folder = folder;
    this.#flags = flags;
    this.#rpc = new RpcClient({ url: this.url, cookiePath: this.cookiePath });
  }

  static async start(folder: string, flags: readonly string[] = []): Promise<Bitcoind> {
    const node = new Bitcoind(folder, flags);
    await node.launch();
    return node;
  }

  get url(): string {
    return `http://127.0.0.1:${this.rpcPort}/`;
  }

  get cookiePath(): string {
    return `${this.folder}/regtest/.cookie`;
  }

  /** What bitcensus needs to be told to find this node. */
  get flags(): string[] {
    return ["--rpc-url", this.url, "--bitcoin-dir", this.folder];
  }

  call<Result>(method: string, ...parameters: unknown[]): Promise<Result> {
    return this.#rpc.call(method, parameters, { signal: new AbortController().signal });
  }

  /** Creates a wallet, and returns what calls its methods. */
  async wallet(name: string): Promise<Pick<Bitcoind, "call"> & Disposable> {
    await this.call("createwallet", name);
    const rpc = new RpcClient({ url: `${this.url}wallet/${name}`, cookiePath: this.cookiePath });
    return {
      call: (method, ...parameters) => rpc.call(method, parameters, { signal: new AbortController().signal }),
      [Symbol.dispose]: () => rpc[Symbol.dispose](),
    };
  }

  async cpuSeconds(): Promise<number> {
    const ticks = await run("awk", ["{ print $14 + $15 }", `/proc/${this.#process!.pid}/stat`]);
    return Number(ticks) / TICKS_PER_SECOND;
  }

  async launch(flags: readonly string[] = this.#flags): Promise<void> {
    const program = Deno.env.get("BITCOIND");
    if (!program) throw new Error("Set BITCOIND to the path of a bitcoind, version 30 or newer");
    const places = [`-datadir=${this.folder}`, `-rpcport=${this.rpcPort}`, `-bind=127.0.0.1:${this.p2pPort}`];
    const args = ["-regtest", "-listen", "-printtoconsole=0", ...DIAL_NOBODY, ...places, ...flags];
    this.#process = new Deno.Command(program, { args }).spawn();
    await retry(() => this.call("getblockcount"), {
      clock: systemClock,
      delayMs: ({ error, attempt }) =>
        error instanceof NodeUnavailableError && attempt < START_ATTEMPTS ? 50 : undefined,
    });
  }

  async stop(signal: Deno.Signal = "SIGTERM"): Promise<void> {
    this.#process?.kill(signal);
    await this.#process?.status;
    this.#process = undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#rpc[Symbol.dispose]();
    await this.stop();
  }
}
