/** Uploads and downloads. A client may stall either, so what they hold in memory is bounded for all clients together. */
import { abortable } from "../base/abort.ts";
import { UsageError } from "../base/errors.ts";
import { grouped } from "../base/text.ts";

const BODY_BYTES_MAX = 500_000;
const UPLOAD_MS_MAX = 20_000;
const HELD_BYTES_MAX = { uploads: 16e6, downloads: 64e6 };
/** About what a socket takes at once. A shorter reply is not worth a stream. */
const CHUNK_BYTES = 65_536;

export class SlowUploadError extends UsageError {
  constructor() {
    super("The request's body came too slowly");
  }
}

/** Past its limit, it ends the transfers that have been waiting for their client the longest. */
class ByteBudget {
  readonly #bytesByTransfer = new Map<() => void, number>();
  #free: number;

  constructor(bytes: number) {
    this.#free = bytes;
  }

  /** Call it whenever a transfer advances. `end` both names the transfer and ends it. */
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

  /** A body past the limit is refused as soon as that shows. */
  async receive({ headers, body }: Request): Promise<string> {
    const tooLarge = (): UsageError =>
      new UsageError(`The body is larger than the limit of ${grouped(BODY_BYTES_MAX)} bytes`);
    if (Number(headers.get("content-length")) > BODY_BYTES_MAX) throw tooLarge();
    if (body === null) return "";
    const [reader, chunks, ended] = [body.getReader(), [] as Uint8Array<ArrayBuffer>[], new AbortController()];
    const end = (): void => ended.abort(new SlowUploadError()), timer = setTimeout(end, UPLOAD_MS_MAX);
    try {
      for (let length = 0;;) {
        const { value } = await abortable(reader.read(), ended.signal);
        if (value === undefined) return await new Blob(chunks).text();
        if ((length += value.length) > BODY_BYTES_MAX) throw tooLarge();
        chunks.push(value.slice());
        this.#uploads.hold(end, length);
      }
    } catch (error) {
      // Any other failure is the client's hanging up.
      throw error instanceof UsageError ? error : new UsageError("The request's body was cut short");
    } finally {
      clearTimeout(timer);
      this.#uploads.release(end);
      reader.cancel().catch(() => {});
    }
  }

  /** A body for a response. A download that is ended breaks its connection, so that it cannot pass for whole. */
  send(bytes: Uint8Array<ArrayBuffer>): BodyInit {
    return bytes.length <= CHUNK_BYTES ? bytes : this.#stream({ rest: bytes });
  }

  #stream(held: { rest: Uint8Array<ArrayBuffer> | undefined }): ReadableStream<Uint8Array> {
    const [budget, { length }] = [this.#downloads, held.rest!];
    const end = (): void => held.rest = undefined;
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
