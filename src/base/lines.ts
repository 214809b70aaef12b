import { createReadStream } from "node:fs";
import { grouped, type Line } from "./text.ts";

const LINE_LENGTH_MAX = 1_000_000;

/**
 * Streams a text file of any size as batches of trimmed lines, without blank lines and `#` comments. Bytes that are not
 * UTF-8 become U+FFFD, so a Latin-1 comment does no harm.
 */
export async function* readLines(path: string, signal: AbortSignal): AsyncGenerator<Line[]> {
  let [rest, number] = ["", 0];
  const numbered = (texts: readonly string[]): Line[] =>
    texts.map((text) => ({ number: ++number, text: text.trim() }))
      .filter(({ text }) => text !== "" && !text.startsWith("#"));
  for await (const chunk of createReadStream(path, { encoding: "utf8", signal })) {
    if (chunk.includes("\0")) throw new Error("it is not UTF-8 text. Save it as UTF-8");
    // A CR at the very end may be the first half of a CRLF.
    const texts = (rest + chunk).split(/\r\n|\n|\r(?!$)/);
    rest = texts.pop()!;
    yield numbered(texts);
    if (rest.length > LINE_LENGTH_MAX) {
      throw new Error(`line ${number + 1} has over ${grouped(LINE_LENGTH_MAX)} characters`);
    }
  }
  yield numbered([rest]);
}
