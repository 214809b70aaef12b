import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { removeIfPresent, statIfVisible } from "../../src/base/files.ts";
import { CHECKOUT, confined, firstLine, run } from "./process.ts";

const CHDB = "chdb@3.4.0";
/** Kept out of deno.json: it is 540 MB, and no part of the product. */
const PACKAGES = join(CHECKOUT, ".cache", CHDB);

/** ClickHouse's own engine behind a small HTTP front, in a process of its own. Its data is deleted when disposed. */
export class ClickHouseServer implements AsyncDisposable {
  readonly url: string;
  readonly #process: Deno.ChildProcess;
  readonly #folder: string;

  private constructor(url: string, process: Deno.ChildProcess, folder: string) {
    this.url = url;
    this.#process = process;
    this.#folder = folder;
  }

  static async create(): Promise<ClickHouseServer> {
    if (statIfVisible(join(PACKAGES, "package-lock.json")) === undefined) {
      console.error(`Installing ${CHDB} with npm into ${PACKAGES}`);
      await run("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", PACKAGES, CHDB]);
    }
    const folder = Deno.makeTempDirSync({ prefix: "bitcensus-clickhouse-" });
    const front = fileURLToPath(import.meta.resolve("./clickhouse_front.ts"));
    const process = new Deno.Command(Deno.execPath(), {
      args: ["run", "--no-config", "--allow-ffi", ...confined(), front, PACKAGES, folder],
      stdin: "piped",
      stdout: "piped",
    }).spawn();
    return new ClickHouseServer(await firstLine(process), process, folder);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#process.stdin.close();
    await this.#process.status;
    removeIfPresent(this.#folder);
  }
}
