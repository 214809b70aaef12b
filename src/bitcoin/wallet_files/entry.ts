/** Declares what the reader of each format returns and throws. `sourcesIn` adds the file's name to both. */

/** An entry is one address, descriptor or extended public key. `Source` describes its fields. */
export interface Entry {
  readonly text: string;
  /** This is undefined in JSON, whose entries are counted instead. */
  readonly line?: number;
  readonly firstAddress?: string | undefined;
  readonly addressCount?: number | undefined;
}

/** The message continues a sentence whose subject is the file or the line. It never holds text from the file. */
export class FileProblem extends Error {
  override name = "FileProblem";
  readonly line: number | undefined;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

export const TOO_LARGE = "has too many lines, words or values to be a wallet";

export const COSIGNER_ALONE =
  "has one key of a multisig wallet, which does not give its addresses. Give the wallet's descriptor";
