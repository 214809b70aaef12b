import { fileURLToPath } from "node:url";
import { removeIfPresent } from "../../src/base/files.ts";
import { confined, firstLine, freePort, npmPackage } from "./process.ts";

const CHDB = "chdb@3.4.0";

/** ClickHouse's own engine behind a small HTTP front, in a process of its own. Its data is deleted when disposed. */
export class ClickHouseServer implements AsyncDisposable {
  readonly url: string = `http://127.0.0.1:${freePort()}/`;
  readonly #folder = Deno.makeTempDirSync({ prefix: "bitcensus-clickhouse-" });
  readonly #fsync: boolean;
  #process: Deno.ChildProcess | undefined;

  /** Tests cut no power, so they can do without `fsync`. */
  constructor({ fsync = true } = {}) {
    this.#fsync = fsync;
  }

  static async create(options?: { fsync: boolean }): Promise<ClickHouseServer> {
    const server = new ClickHouseServer(options);
    await server.start();
    return server;
  }

  async start(): Promise<void> {
    const front = fileURLToPath(import.meta.resolve("./clickhouse_front.ts"));
    this.#process = new Deno.Command(Deno.execPath(), {
      args: [
        "run",
        "--no-config",
        "--allow-ffi",
        ...confined(),
        front,
        await npmPackage(CHDB),
        this.#folder,
        new URL(this.url).port,
        String(this.#fsync),
      ],
      stdin: "piped",
      stdout: "piped",
    }).spawn();
    await firstLine(this.#process);
    await this.#process.stdout.cancel();
  }

  /** Stops it as a crash would: the server process kills itself with SIGKILL when its stdin closes. */
  async stop(): Promise<void> {
    await this.#process?.stdin.close();
    await this.#process?.status;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    removeIfPresent(this.#folder);
  }
}
