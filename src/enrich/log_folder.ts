import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";

/** Writes log files for health checks and alerts. A failure to write is reported once, and does not fail the run. */
export class LogFolder {
  readonly #path: string;
  readonly #reporter: Reporter;
  #warned = false;

  constructor(path: string, reporter: Reporter) {
    this.#path = path;
    this.#reporter = reporter;
  }

  write(name: string, lines: readonly string[]): void {
    const path = join(this.#path, name);
    try {
      Deno.mkdirSync(this.#path, { recursive: true });
      Deno.writeTextFileSync(`${path}.new`, lines.map((line) => `${line}\n`).join(""));
      Deno.renameSync(`${path}.new`, path);
    } catch (error) {
      if (!this.#warned) this.#reporter.note(`Cannot write ${path}: ${messageOf(error)}. Name a writable --log-dir`);
      this.#warned = true;
    }
  }

  health(status: string): void {
    this.write("health.log", [`${new Date().toISOString()} ${status}`]);
  }
}
