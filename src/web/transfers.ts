/** Bounds the memory that all uploads and downloads hold together, because a client may stall either. */
import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { UsageError } from "../base/errors.ts";
import { grouped } from "../base/text.ts";

const BODY_BYTES_MAX = 500_000;
const UPLOAD_MS_MAX = 20_000;
const HELD_BYTES_MAX = { uploads: 16e6, downloads: 64e6 };
/** A socket takes about this much at once, so a shorter reply is not worth a stream. */
const CHUNK_BYTES = 65_536;

const LIMIT_BODY = bodyLimit({
  maxSize: BODY_BYTES_MAX,
  onError() {
    throw new UsageError(
      `The body is larger than the limit of ${
        grouped(BODY_BYTES_MAX)
      } bytes. For a wallet, give only its descriptors or keys, or use the command line`,
    );
  },
});

export class SlowUploadError extends UsageError {
  constructor() {
    super("The request's body came too slowly");
  }
}

/** When the budget runs out, this ends the transfers that have waited longest for their client. */
class ByteBudget {
  readonly #bytesByTransfer = new Map<() => void, number>();
  #free: number;

  constructor(bytes: number) {
    this.#free = bytes;
  }

  /** Call this whenever a transfer advances. `end` both identifies the transfer and ends it. */
  hold(end: () => void, bytes: number): void {
    this.release(end);
    for (const oldest of this.#bytesByTransfer.keys()) {
      if (this.#free >= bytes) break;
      this.release(oldest);
      oldest();
    }
    this.#bytesByTransfer.set(end, bytes);
    this.#free -= bytes;
  }

  release(end: () => void): void {
    this.#free += this.#bytesByTransfer.get(end) ?? 0;
    this.#bytesByTransfer.delete(end);
  }
}

export class Transfers {
  readonly #uploads = new ByteBudget(HELD_BYTES_MAX.uploads);
  readonly #downloads = new ByteBudget(HELD_BYTES_MAX.downloads);

  /** Reads a request's body. One that is past the limit is refused as soon as that shows. */
  async receive(context: Context): Promise<string> {
    const { req } = context;
    const ended = new AbortController();
    const end = (): void => ended.abort(new SlowUploadError());
    const timer = setTimeout(end, UPLOAD_MS_MAX);
    let length = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        length += chunk.length;
        this.#uploads.hold(end, length);
        // A chunk may be a view of a far larger buffer. Copying the chunk lets that buffer be freed.
        controller.enqueue(chunk.slice());
      },
    });
    const { url, method, headers, body } = req.raw;
    req.raw = new Request(url, { method, headers, body: body?.pipeThrough(counter, { signal: ended.signal }) });
    try {
      await LIMIT_BODY(context, async () => {});
      return await req.text();
    } catch (error) {
      // Any other failure is the client's hanging up.
      throw error instanceof UsageError ? error : new UsageError("The request's body was cut short");
    } finally {
      clearTimeout(timer);
      end();
      this.#uploads.release(end);
    }
  }

  /**
   * Makes a response's body. A download that is ended early breaks its connection, so that it cannot pass for whole.
   */
  send(bytes: Uint8Array<ArrayBuffer>): BodyInit {
    return bytes.length <= CHUNK_BYTES ? bytes : this.#stream({ rest: bytes });
  }

  #stream(held: { rest: Uint8Array<ArrayBuffer> | undefined }): ReadableStream<Uint8Array> {
    const budget = this.#downloads;
    const { length } = held.rest!;
    const end = (): void => {
      held.rest = undefined;
    };
    budget.hold(end, length);
    return new ReadableStream({
      pull(controller): void {
        if (held.rest === undefined) return controller.error(new Error("The client read too slowly"));
        controller.enqueue(held.rest.slice(0, CHUNK_BYTES));
        held.rest = held.rest.subarray(CHUNK_BYTES);
        if (held.rest.length > 0) return budget.hold(end, length);
        budget.release(end);
        controller.close();
      },
      cancel: () => budget.release(end),
    });
  }
}
