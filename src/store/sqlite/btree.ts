/**
 * Builds the b-tree of a `WITHOUT ROWID` table from rows in key order, bottom up. SQLite stores such a table as an index
 * b-tree, in which an interior cell holds a whole row ("Database File Format" at sqlite.org, section 1.6).
 */
import { viewOf } from "../../bitcoin/bytes.ts";
import { cellLength } from "./cells.ts";

export const PAGE_BYTES = 4096;
/** Each page keeps this much free, so that the follower's first few new rows do not split it. */
const SPARE_BYTES = 320;
const INTERIOR_PAGE_TYPE = 2;
const LEAF_PAGE_TYPE = 10;
const INTERIOR_HEADER_BYTES = 12;
const LEAF_HEADER_BYTES = 8;
const CHILD_BYTES = 4;
const POINTER_BYTES = 2;

export interface PageSink {
  /** Adds a page of zeros to the file, for the caller to fill at once. */
  add(): { readonly number: number; readonly bytes: Uint8Array };
}

/** Holds the rightmost page of one level, which is still being filled. After its first cell it is never empty. */
class OpenPage {
  readonly cells = new Uint8Array(PAGE_BYTES);
  readonly starts = new Uint16Array(PAGE_BYTES / 4);
  count = 0;
  length = 0;

  /** Writes the first `count` cells into `page`. Only an interior page has a `rightChild`. */
  writeTo(page: Uint8Array, count: number, rightChild: number | undefined): void {
    const view = viewOf(page);
    const length = count === this.count ? this.length : this.starts[count]!;
    const contentAt = PAGE_BYTES - length;
    const pointersAt = rightChild === undefined ? LEAF_HEADER_BYTES : INTERIOR_HEADER_BYTES;
    page[0] = rightChild === undefined ? LEAF_PAGE_TYPE : INTERIOR_PAGE_TYPE;
    view.setUint16(3, count);
    view.setUint16(5, contentAt);
    if (rightChild !== undefined) view.setUint32(8, rightChild);
    for (let cell = 0; cell < count; cell++) {
      view.setUint16(pointersAt + POINTER_BYTES * cell, contentAt + this.starts[cell]!);
    }
    page.set(this.cells.subarray(0, length), contentAt);
  }
}

export class BTreeBuilder {
  readonly #sink: PageSink;
  /** Level 0 holds the leaves. */
  readonly #levels: OpenPage[] = [new OpenPage()];

  /** `saved` is what `save` returned, if the tree is being resumed. */
  constructor(sink: PageSink, saved: readonly string[] = []) {
    this.#sink = sink;
    saved.forEach((cells, level) => this.#add(level, Uint8Array.fromBase64(cells)));
  }

  /** `cells` are leaf cells, back to back, whose keys follow all those added before. */
  add(cells: Uint8Array): void {
    this.#add(0, cells);
  }

  /** Returns each level's cells that are not yet written to a page, in Base64. */
  save(): string[] {
    return this.#levels.map(({ cells, length }) => cells.subarray(0, length).toBase64());
  }

  /**
   * Writes the last page of each level, and returns the root. The caller must store it at the table's root page number.
   */
  finish(): Uint8Array {
    let rightChild: number | undefined;
    for (const open of this.#levels.slice(0, -1)) {
      const { number, bytes } = this.#sink.add();
      open.writeTo(bytes, open.count, rightChild);
      rightChild = number;
    }
    const top = this.#levels.at(-1)!;
    const root = new Uint8Array(PAGE_BYTES);
    top.writeTo(root, top.count, rightChild);
    return root;
  }

  #add(level: number, cells: Uint8Array): void {
    this.#levels[level] ??= new OpenPage();
    const open = this.#levels[level];
    const childBytes = level === 0 ? 0 : CHILD_BYTES;
    // Cells are copied a page's worth at a time. Those from `copied` to `at` are counted, and not yet copied.
    let copied = 0;
    const copyUpTo = (end: number): void => {
      open.cells.set(cells.subarray(copied, end), open.length - (end - copied));
      copied = end;
    };
    for (let at = 0; at < cells.length;) {
      const size = childBytes + cellLength(cells, at + childBytes);
      if (open.length + size + POINTER_BYTES * open.count > PAGE_BYTES - SPARE_BYTES) {
        copyUpTo(at);
        this.#closePage(level);
      }
      open.starts[open.count++] = open.length;
      open.length += size;
      at += size;
    }
    copyUpTo(cells.length);
  }

  /** Writes a full page. Its last row moves up a level, as the divider between it and the next page. */
  #closePage(level: number): void {
    const open = this.#levels[level]!;
    const last = open.cells.subarray(open.starts[open.count - 1], open.length);
    const { number, bytes } = this.#sink.add();
    open.writeTo(bytes, open.count - 1, level === 0 ? undefined : viewOf(last).getUint32(0));
    const row = level === 0 ? last : last.subarray(CHILD_BYTES);
    const divider = new Uint8Array(CHILD_BYTES + row.length);
    viewOf(divider).setUint32(0, number);
    divider.set(row, CHILD_BYTES);
    open.count = 0;
    open.length = 0;
    this.#add(level + 1, divider);
  }
}
