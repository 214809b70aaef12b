import { findProgram, firstLine, run } from "../../tasks/support/process.ts";
import { scratch } from "../support/fixtures.ts";

export const locate = (name: string) => findProgram(name, ["/usr/sbin", "/sbin"]);

const unshare = (script: string, options: Deno.CommandOptions) =>
  new Deno.Command("unshare", {
    args: ["-rn", "--pid", "--fork", "--kill-child", "sh", "-c", `${locate("ip")} link set lo up && ${script}`],
    ...options,
  });

export function namespacesWork(): boolean {
  return ["unshare", "nsenter", "ip"].every(locate) && unshare("true", {}).outputSync().success;
}

/**
 * A network with loopback and nothing else, and a folder for its programs. It has its own process ids too, so the
 * kernel ends every program in it when the first one's input closes, even if the test is killed.
 */
export class Namespace implements AsyncDisposable {
  readonly folder = scratch();
  readonly #first = unshare("echo ready && exec cat", { stdin: "piped", stdout: "piped" }).spawn();
  readonly #programs: Promise<unknown>[] = [];
  readonly #output = new Map<string, string>();
  readonly #ended = new Set<string>();

  private constructor() {}

  static async create(): Promise<Namespace> {
    const namespace = new Namespace();
    // Entering any sooner could land in this machine's own network.
    await firstLine(namespace.#first);
    return namespace;
  }

  /** The words that run a command inside. */
  get under(): string[] {
    const { pid } = this.#first;
    const spaces = ["--user", "--net", `--pid=/proc/${pid}/ns/pid_for_children`];
    return ["nsenter", "--target", `${pid}`, ...spaces, "--preserve-credentials"];
  }

  run(command: string[], options?: Deno.CommandOptions): Promise<string> {
    const [program, ...args] = [...this.under, ...command];
    return run(program!, args, options);
  }

  /** Starts a program that runs for as long as the namespace does. */
  start(name: string, command: string[]): void {
    const [program, ...args] = [...this.under, ...command];
    const child = new Deno.Command(program!, { args, stdin: "null", stdout: "piped", stderr: "piped" }).spawn();
    this.#output.set(name, "");
    const collect = async (stream: ReadableStream<Uint8Array>) => {
      for await (const text of stream.pipeThrough(new TextDecoderStream())) {
        this.#output.set(name, this.output(name) + text);
      }
    };
    const done = Promise.all([child.status, collect(child.stdout), collect(child.stderr)]);
    this.#programs.push(done.then(() => this.#ended.add(name)));
  }

  output(name: string): string {
    return this.#output.get(name)!;
  }

  /** Waits for a condition. If a program ends or time runs out, the error has each program's last words. */
  async until(what: string, condition: () => unknown, limitMs = 240_000): Promise<void> {
    for (const deadline = performance.now() + limitMs; !await condition();) {
      if (this.#ended.size > 0 || performance.now() > deadline) {
        const names = [...this.#ended.size > 0 ? this.#ended : this.#output.keys()];
        const tails = names.map((name) => `--- ${name}\n${this.output(name).slice(-1500)}`);
        throw new Error(`Gave up waiting for ${what}\n${tails.join("\n")}`);
      }
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _folder = this.folder;
    await this.#first.stdin.close();
    await Promise.all([this.#first.output(), ...this.#programs]);
  }
}
