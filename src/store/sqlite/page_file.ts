/** Appends pages to a SQLite file that no connection has open. The writing is done off the main thread. */
import { fileError } from "../../base/system_errors.ts";
import { viewOf } from "../../bitcoin/bytes.ts";
import { PAGE_BYTES, type PageSink } from "./btree.ts";

/** SQLite locks the bytes from 2^30 on, and stores nothing in their page. */
const LOCK_PAGE = 2 ** 30 / PAGE_BYTES + 1;
const PAGE_COUNT_AT = 28;
const BUFFER_PAGES = 512;
const WRITES_AT_ONCE = 4;

export class PageFile implements PageSink, AsyncDisposable {
  pageCount: number;
  readonly #path: string;
  #buffer: Uint8Array = new Uint8Array(BUFFER_PAGES * PAGE_BYTES);
  #bufferedPages = 0;
  readonly #freeBuffers: Uint8Array[] = [];
  readonly #writes: Promise<unknown>[] = [];

  /** Cuts off whatever follows the first `pageCount` pages. */
  constructor(path: string, pageCount: number) {
    this.#path = path;
    this.pageCount = pageCount;
    Deno.truncateSync(path, pageCount * PAGE_BYTES);
  }

  add(): { number: number; bytes: Uint8Array } {
    if (this.#bufferedPages === BUFFER_PAGES) this.#beginWrite();
    const at = PAGE_BYTES * this.#bufferedPages++;
    const bytes = this.#buffer.subarray(at, at + PAGE_BYTES).fill(0);
    this.pageCount++;
    return this.pageCount === LOCK_PAGE ? this.add() : { number: this.pageCount, bytes };
  }

  /** Waits until at most `writesLeft` writes are pending. Call it regularly, so that pages do not pile up in memory. */
  async waitForWrites(writesLeft: number = WRITES_AT_ONCE): Promise<void> {
    while (this.#writes.length > writesLeft) await this.#writes.shift();
  }

  async flush(): Promise<void> {
    this.#beginWrite();
    await this.waitForWrites(0);
  }

  replacePage(number: number, bytes: Uint8Array): Promise<void> {
    return this.#write((number - 1) * PAGE_BYTES, bytes);
  }

  /** Puts the new length in the file's header. Until then SQLite ignores the added pages. */
  async writePageCount(): Promise<void> {
    await this.flush();
    const count = new Uint8Array(4);
    viewOf(count).setUint32(0, this.pageCount);
    await this.#write(PAGE_COUNT_AT, count);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.#writes.splice(0));
  }

  #beginWrite(): void {
    const full = this.#buffer;
    const offset = (this.pageCount - this.#bufferedPages) * PAGE_BYTES;
    const pages = full.subarray(0, this.#bufferedPages * PAGE_BYTES);
    const write = this.#write(offset, pages).then(() => this.#freeBuffers.push(full));
    // The error is thrown later, where this promise is awaited.
    write.catch(() => {});
    this.#writes.push(write);
    this.#buffer = this.#freeBuffers.pop() ?? new Uint8Array(full.length);
    this.#bufferedPages = 0;
  }

  async #write(offset: number, bytes: Uint8Array): Promise<void> {
    try {
      using file = Deno.openSync(this.#path, { write: true });
      file.seekSync(offset, Deno.SeekMode.Start);
      for (let done = 0; done < bytes.length;) done += await file.write(bytes.subarray(done));
    } catch (cause) {
      throw fileError("write", this.#path, cause);
    }
  }
}
