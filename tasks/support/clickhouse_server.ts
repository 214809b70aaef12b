import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { removeIfPresent, statIfVisible } from "../../src/base/files.ts";
import { CHECKOUT, confined, firstLine, freePort, run } from "./process.ts";

const CHDB = "chdb@3.4.0";
/** Kept out of deno.json: it is 540 MB, and no part of the product. */
const PACKAGES = join(CHECKOUT, ".cache", CHDB);

/** ClickHouse's own engine behind a small HTTP front, in a process of its own. Its data is deleted when disposed. */
export class ClickHouseServer implements AsyncDisposable {
  readonly url: string = `http://127.0.0.1:${freePort()}/`;
  readonly #folder = Deno.makeTempDirSync({ prefix: "bitcensus-clickhouse-" });
  #process!: Deno.ChildProcess;

  static async create(): Promise<ClickHouseServer> {
    if (statIfVisible(join(PACKAGES, "package-lock.json")) === undefined) {
      console.error(`Installing ${CHDB} with npm into ${PACKAGES}`);
      await run("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", PACKAGES, CHDB]);
    }
    const server = new ClickHouseServer();
    await server.start();
    return server;
  }

  async start(): Promise<void> {
    const front = fileURLToPath(import.meta.resolve("./clickhouse_front.ts"));
    this.#process = new Deno.Command(Deno.execPath(), {
      args: ["run", "--no-config", "--allow-ffi", ...confined(), front, PACKAGES, this.#folder, new URL(this.url).port],
      stdin: "piped",
      stdout: "piped",
    }).spawn();
    await firstLine(this.#process);
  }

  /** As a crash would: the front answers the end of its input with SIGKILL. */
  async stop(): Promise<void> {
    await this.#process.stdin.close();
    await this.#process.status;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    removeIfPresent(this.#folder);
  }
}
