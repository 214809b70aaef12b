/** Streams a text file of any size, as lines or as the rows of a table. */
import { parse } from "csv-parse";
import { createReadStream } from "node:fs";
import { PassThrough, pipeline, Readable } from "node:stream";
import { checkNotUtf16, contentLines, grouped, type Line, LINE_BREAK } from "./text.ts";

const LINE_LENGTH_MAX = 1_000_000;
/** A table must begin within this many characters of the start of its file. */
const HEAD_LENGTH = 65_536;
const DELIMITERS = [",", ";", "\t"];

export interface Row {
  /** The number of the line on which the row starts. */
  readonly line: number;
  readonly cells: readonly string[];
}

export interface TableFormat {
  readonly rowBytesMax: number;
  /** Recognises the table's heading or first row. The delimiter that makes a line pass applies to the whole table. */
  isFirstRow(cells: readonly string[]): boolean;
}

export class BadLineError extends Error {
  constructor(line: number, problem: string, options?: ErrorOptions) {
    super(`line ${line}: ${problem}`, options);
  }
}

/** Bytes that are not UTF-8 become U+FFFD, so that a Latin-1 comment does no harm. */
async function* readChunks(path: string, signal: AbortSignal): AsyncGenerator<string> {
  // The second stream aborts at once, even while the first is blocked on a pipe. The loop throws the errors of both.
  for await (const chunk of pipeline(createReadStream(path), new PassThrough({ encoding: "utf8", signal }), () => {})) {
    checkNotUtf16(chunk);
    yield chunk;
  }
}

async function* linesIn(chunks: AsyncIterable<string>): AsyncGenerator<Line[]> {
  let unfinished = "";
  let number = 1;
  for await (const chunk of chunks) {
    // A CR at the very end may be the first half of a CRLF.
    const texts = (unfinished + chunk).split(/\r\n|\n|\r(?!$)/);
    unfinished = texts.pop()!;
    yield contentLines(texts, number);
    number += texts.length;
    if (unfinished.length > LINE_LENGTH_MAX) {
      throw new Error(`line ${number} has over ${grouped(LINE_LENGTH_MAX)} characters`);
    }
  }
  yield contentLines([unfinished], number);
}

/** Yields batches of trimmed lines, without blank lines and `#` comments. */
export function readLines(path: string, signal: AbortSignal): AsyncGenerator<Line[]> {
  return linesIn(readChunks(path, signal));
}

interface TableStart {
  readonly line: number;
  readonly delimiter: string;
}

/**
 * A table has one delimiter, because spreadsheets do not quote a comma in a file that uses semicolons. csv-parse's own
 * `delimiter_auto` throws on text that is not ASCII.
 */
function findTable(lines: readonly Line[], { isFirstRow }: TableFormat): TableStart | undefined {
  let firstQuotedLine: number | undefined;
  for (const { number, text } of lines) {
    // A quoted cell of the first row may have begun on an earlier line.
    if (text.includes('"')) firstQuotedLine ??= number;
    const cellsBy = (delimiter: string): string[] =>
      text.replaceAll('"', "").split(delimiter).map((cell) => cell.trim());
    const delimiter = DELIMITERS.find((each) => text.includes(each) && isFirstRow(cellsBy(each)));
    if (delimiter !== undefined) return { line: firstQuotedLine ?? number, delimiter };
  }
  return undefined;
}

async function* rowsIn(chunks: AsyncIterable<string>, start: TableStart, rowBytesMax: number): AsyncGenerator<Row[]> {
  const parser = parse({
    bom: true,
    delimiter: start.delimiter,
    record_delimiter: ["\r\n", "\n", "\r"],
    from_line: start.line,
    ltrim: start.delimiter !== "\t",
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: rowBytesMax,
  });
  let nextLine = start.line;
  // A read error destroys the parser, so the loop throws it.
  for await (const first of pipeline(Readable.from(chunks), parser, () => {})) {
    const rows: Row[] = [];
    // Take every row that is ready: an `await` for each would double the time.
    for (let fields: string[] | null = first; fields !== null; fields = parser.read()) {
      const line = nextLine++;
      for (const field of fields) {
        if (!field.includes("\n") && !field.includes("\r")) continue;
        // The parser keeps an unmatched quote as text, and has then taken later rows for a part of this field.
        if (field.startsWith('"')) throw new BadLineError(line, "it has a quote that is not closed");
        nextLine += field.split(LINE_BREAK).length - 1;
      }
      const cells = fields.map((field) => field.trim());
      if (!cells[0]!.startsWith("#") && cells.some(Boolean)) rows.push({ line, cells });
    }
    yield rows;
  }
}

function asOneCellRow({ number, text }: Line): Row {
  return { line: number, cells: [text] };
}

/**
 * Yields batches of rows with trimmed cells, without blank rows and `#` comments. A line above the table is a row of
 * one cell, and so is every line of a file that has no table.
 */
export async function* readRows(path: string, format: TableFormat, signal: AbortSignal): AsyncGenerator<Row[]> {
  await using chunks = readChunks(path, signal);
  let head = "";
  while (head.length < HEAD_LENGTH) {
    const { done, value } = await chunks.next();
    if (done) break;
    head += value;
  }
  async function* wholeText(): AsyncGenerator<string> {
    yield head;
    yield* chunks;
  }
  const headLines = contentLines(head.split(LINE_BREAK));
  const start = findTable(headLines, format);
  if (start === undefined) {
    for await (const lines of linesIn(wholeText())) yield lines.map(asOneCellRow);
    return;
  }
  yield headLines.filter(({ number }) => number < start.line).map(asOneCellRow);
  yield* rowsIn(wholeText(), start, format.rowBytesMax);
}
