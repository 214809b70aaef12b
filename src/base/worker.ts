import { getPriority, setPriority } from "node:os";
import { BitcensusError, DecodeError, messageOf, StoreUnavailableError, UsageError } from "./errors.ts";
import { withSystemRemedy } from "./system_errors.ts";

const NICENESS = 10;

/** Maps the `name` that an error has to its class. */
export type ErrorClasses = Readonly<Record<string, { readonly prototype: Error }>>;

interface SentError extends Pick<Error, "name" | "message" | "stack"> {
  readonly isExpected: boolean;
}

function sentError(thrown: unknown): SentError {
  const error = withSystemRemedy(thrown);
  const { name = "Error", stack } = Object(error);
  return { name, message: messageOf(error), stack, isExpected: error instanceof BitcensusError };
}

/** A message between threads keeps only the built-in error classes, so the others are restored by name. */
function receivedError({ isExpected, ...fields }: SentError, classes: ErrorClasses): Error {
  const { prototype } = classes[fields.name] ?? (isExpected ? BitcensusError : Error);
  return Object.assign(Object.setPrototypeOf(new Error(), prototype), fields);
}

interface Request {
  readonly id: number;
  readonly method: string;
  readonly argument: unknown;
}

type Reply =
  | { readonly id: number; readonly result: unknown }
  | { readonly id: number; readonly error: SentError }
  | { readonly note: string };

interface WorkerScope {
  readonly name: string;
  onmessage: (event: MessageEvent<Request>) => void;
  postMessage(reply: Reply, transfer?: ArrayBuffer[]): void;
}

/** The compile task sets this at the top of each bundle. */
export const IS_BUNDLED: boolean = "BITCENSUS_WORKER_BUNDLES" in globalThis;
export const IN_WORKER: boolean = "WorkerGlobalScope" in globalThis;

/** The buffers that an argument or a result lists in its `transfer` are moved, not copied. */
function transferOf(value: unknown): ArrayBuffer[] {
  return (value as { transfer?: ArrayBuffer[] } | undefined)?.transfer ?? [];
}

/** Serves a service's methods in the worker called `name`. */
export function serveWorker(name: string, create: (note: (message: string) => void) => object): void {
  const scope = globalThis as unknown as WorkerScope;
  // A program that bundles this library gives every worker the same file, so the worker's name selects the service.
  if (!IN_WORKER || scope.name !== name) return;
  // On Linux this lowers only the calling thread's priority. Skip it if that is already lower: raising it would fail.
  if (getPriority() < NICENESS) setPriority(NICENESS);
  const service = create((note) => scope.postMessage({ note })) as Record<string, (argument: unknown) => unknown>;
  scope.onmessage = async ({ data: { id, method, argument } }) => {
    try {
      const result = await service[method]!(argument);
      scope.postMessage({ id, result }, transferOf(result));
    } catch (error) {
      scope.postMessage({ id, error: sentError(error) });
    }
  };
}

type ArgumentsOf<Method> = Method extends (...parameters: infer Parameters) => unknown ? Parameters : never;
type ResultOf<Method> = Method extends (...parameters: never) => infer Result ? Awaited<Result> : never;

/** Calls the methods of a service in a thread. */
export class WorkerThread<Service> {
  readonly #worker: Worker;
  readonly #pending = new Map<number, PromiseWithResolvers<unknown>>();
  #lastId = 0;
  #crash: BitcensusError | undefined;

  /** An error of one of `errorClasses`, or of the classes in errors.ts, arrives as an instance of it. */
  constructor(url: string, name: string, onNote: (message: string) => void, errorClasses: ErrorClasses = {}) {
    const classes = { DecodeError, StoreUnavailableError, UsageError, ...errorClasses };
    // The executable has a small bundle for each kind of thread, which starts four times as fast as the whole program.
    this.#worker = new Worker(IS_BUNDLED ? new URL(`${name}.js`, import.meta.url) : url, { type: "module", name });
    this.#worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      if ("note" in data) return onNote(data.note);
      const pending = this.#pending.get(data.id)!;
      this.#pending.delete(data.id);
      if ("error" in data) pending.reject(receivedError(data.error, classes));
      else pending.resolve(data.result);
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.#crash = new BitcensusError(`A worker thread failed: ${event.message}`);
      for (const pending of this.#pending.values()) pending.reject(this.#crash);
    };
  }

  get hasCrashed(): boolean {
    return this.#crash !== undefined;
  }

  call<Method extends keyof Service & string>(
    method: Method,
    ...[argument]: ArgumentsOf<Service[Method]>
  ): Promise<ResultOf<Service[Method]>> {
    if (this.#crash !== undefined) return Promise.reject(this.#crash);
    const pending = Promise.withResolvers<unknown>();
    const id = ++this.#lastId;
    this.#pending.set(id, pending);
    this.#worker.postMessage({ id, method, argument }, transferOf(argument));
    return pending.promise as Promise<ResultOf<Service[Method]>>;
  }

  /** Waits for the calls under way: `terminate` would not stop one that is still writing files. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.#pending.values()].map(({ promise }) => promise));
    this.#worker.terminate();
  }
}
