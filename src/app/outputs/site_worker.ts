/** Runs the thread that draws the pages and answers every request but a lookup. */
import { BitcensusError } from "../../base/errors.ts";
import { garbageCollector } from "../../base/garbage.ts";
import { silentReporter } from "../../base/reporter.ts";
import { serveWorker, WorkerThread } from "../../base/worker.ts";
import type { PlainRequest, PlainResponse } from "../../web/front.ts";
import type { PageServerSettings } from "../../web/page_server.tsx";
import type { Site } from "../../web/site.ts";
import type { ReaderSettings } from "../question_context.ts";

export const WORKER_URL: string = import.meta.url;
export const WORKER_NAME = "bitcensus-site";

/** This is more than V8's young generation holds, so that small requests cause no collection. */
const GARBAGE_BYTES_MAX = 24e6;

type SiteSettings = ReaderSettings & PageServerSettings;

class SiteService {
  readonly #note: (message: string) => void;
  readonly #resources = new AsyncDisposableStack();
  readonly #stop = new AbortController();
  readonly #collectGarbage = garbageCollector(GARBAGE_BYTES_MAX);
  #site!: Site;

  constructor(note: (message: string) => void) {
    this.#note = note;
  }

  async setUp(settings: SiteSettings): Promise<void> {
    // The pages and their libraries are large, and no other thread needs them.
    const { createSite } = await import("../../web/site.ts");
    const { openServices } = await import("./services.ts");
    const context = { signal: this.#stop.signal, reporter: { ...silentReporter, note: this.#note } };
    this.#site = createSite(openServices(settings, context, this.#resources), settings);
  }

  async answer({ url, failure, ...request }: PlainRequest): Promise<PlainResponse> {
    const response = await this.#site(new Request(url, request), failure);
    const body = response.body && new Uint8Array(await response.arrayBuffer());
    this.#collectGarbage();
    return { status: response.status, headers: [...response.headers], body, transfer: body ? [body.buffer] : [] };
  }

  async stop(): Promise<void> {
    this.#stop.abort(new BitcensusError("The server is stopping"));
    await this.#resources.disposeAsync();
  }
}

serveWorker(WORKER_NAME, (note) => new SiteService(note));

/** The thread starts at the first request, and again after a failure. */
export class SiteWorker implements AsyncDisposable {
  readonly #settings: SiteSettings;
  readonly #note: (message: string) => void;
  #running: { thread: WorkerThread<SiteService>; ready: Promise<void> } | undefined;

  constructor(settings: SiteSettings, note: (message: string) => void) {
    this.#settings = settings;
    this.#note = note;
  }

  async answer(request: PlainRequest): Promise<PlainResponse> {
    if (this.#running?.thread.hasCrashed !== false) {
      const thread = new WorkerThread<SiteService>(WORKER_URL, WORKER_NAME, this.#note);
      this.#running = { thread, ready: thread.call("setUp", this.#settings) };
    }
    const { thread, ready } = this.#running;
    await ready;
    return await thread.call("answer", request);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#running?.thread.call("stop").catch(() => {});
    await this.#running?.thread.close();
  }
}
