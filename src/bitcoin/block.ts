import { DecodeError } from "../base/errors.ts";
import { ByteReader, concat, hashToHex, sha256d, viewOf } from "./bytes.ts";

export const HEADER_BYTES = 80;
export const OUTPOINT_BYTES = 36;
export const BLOCK_WEIGHT_MAX = 4_000_000;
/** A byte of witness weighs one unit, and any other byte four (BIP141). */
export const WITNESS_SCALE = 4;
export const BLOCK_BYTES_MAX = BLOCK_WEIGHT_MAX;
/** The shortest transaction that can be decoded has one input with an empty script, and no output. */
export const TRANSACTION_BYTES_MIN = 51;
export const SATOSHIS_MAX = 21e14;
const MARKER_AND_FLAG_BYTES = 2;
const LOCK_TIME_BYTES = 4;

/** Returns the weight of a block or a transaction. `bytes` include the witness's. */
export function weightOf(bytes: number, witnessBytes: number): number {
  return WITNESS_SCALE * (bytes - witnessBytes) + witnessBytes;
}

/** Holds a block, and the outputs that it spends in the layout of Core's REST `spenttxouts`. */
export interface BlockBytes {
  readonly block: Uint8Array;
  readonly spent: Uint8Array;
  /** Gives each spent output's height, in order. REST omits them, and undo data from before Core 0.15 has many as 0. */
  readonly spentHeights?: ArrayLike<number>;
}

/** Holds a block alone. That is far cheaper for the node to send, but its inputs have no amounts and no scripts. */
export interface RawBlock {
  readonly block: Uint8Array;
  readonly spent?: undefined;
}

export interface Header {
  readonly hash: string;
  readonly parent: string;
  /** The time is in Unix seconds. */
  readonly time: number;
  readonly version: number;
  /** This is the target, in its compact form. */
  readonly bits: number;
}

export function readHeader(block: Uint8Array): Header {
  if (block.length < HEADER_BYTES) throw new DecodeError(`Cannot decode the block: it has only ${block.length} bytes`);
  const view = viewOf(block);
  return {
    hash: hashToHex(sha256d(block.subarray(0, HEADER_BYTES))),
    parent: hashToHex(block.subarray(4, 36)),
    time: view.getUint32(68, true),
    version: view.getInt32(0, true),
    bits: view.getUint32(72, true),
  };
}

/** Receives each output as offsets into `view`, so that no object is allocated for it. */
export interface OutputVisitor {
  beginTransaction(transactionAt: number): void;
  input?(view: DataView, outpointAt: number): void;
  output(view: DataView, valueAt: number, scriptAt: number, scriptLength: number, spent: boolean): void;
  /** `witnessBytes` include the marker and the flag. The outputs that the transaction spends are visited afterwards. */
  transactionSize?(bytes: number, witnessBytes: number): void;
}

function visitOutputs(reader: ByteReader, count: number, visitor: OutputVisitor, spent: boolean): void {
  const { view } = reader;
  for (let index = 0; index < count; index++) {
    const valueAt = reader.skip(8);
    if (view.getUint32(valueAt + 4, true) * 2 ** 32 + view.getUint32(valueAt, true) > SATOSHIS_MAX) {
      reader.fail(`the amount at byte ${valueAt} is over 21 million coins`);
    }
    const length = reader.compactSize();
    visitor.output(view, valueAt, reader.skip(length), length, spent);
  }
}

/** Moves from a transaction's start to its outputs, and returns how many inputs it has. */
function skipInputs(reader: ByteReader, visitor?: OutputVisitor): number {
  reader.skip(4);
  let inputs = reader.compactSize();
  if (inputs === 0) {
    // That zero was the segwit marker, so the flag and the real count follow.
    if (reader.uint8() === 1) inputs = reader.compactSize();
    if (inputs === 0) reader.fail(`the transaction before byte ${reader.offset} has no inputs`);
  }
  for (let input = 0; input < inputs; input++) {
    const outpointAt = reader.skip(OUTPOINT_BYTES);
    visitor?.input?.(reader.view, outpointAt);
    reader.skip(reader.compactSize() + 4);
  }
  return inputs;
}

/** A zero where the count of inputs would be says that witnesses follow the outputs (BIP144). */
export function hasWitnesses(block: Uint8Array, transactionAt: number): boolean {
  return block[transactionAt + 4] === 0;
}

/** Moves from a transaction's outputs to its end: past any witnesses, and the lock time. */
function skipWitnessesAndLockTime(reader: ByteReader, transactionAt: number, inputs: number): void {
  for (let input = hasWitnesses(reader.bytes, transactionAt) ? inputs : 0; input > 0; input--) {
    for (let item = reader.compactSize(); item > 0; item--) reader.skip(reader.compactSize());
  }
  reader.skip(LOCK_TIME_BYTES);
}

/** Moves past one transaction, visiting its outputs, and returns how many inputs it has. */
export function walkTransaction(reader: ByteReader, visitor: OutputVisitor): number {
  const start = reader.offset;
  const inputs = skipInputs(reader, visitor);
  visitOutputs(reader, reader.compactSize(), visitor, false);
  const outputsEnd = reader.offset;
  skipWitnessesAndLockTime(reader, start, inputs);
  const witnessBytes = reader.offset - outputsEnd - LOCK_TIME_BYTES;
  visitor.transactionSize?.(reader.offset - start, witnessBytes === 0 ? 0 : witnessBytes + MARKER_AND_FLAG_BYTES);
  return inputs;
}

/** Moves past one transaction, and returns where its outputs end. */
export function skipTransaction(reader: ByteReader): number {
  const start = reader.offset;
  const inputs = skipInputs(reader);
  for (let outputs = reader.compactSize(); outputs > 0; outputs--) {
    reader.skip(8);
    reader.skip(reader.compactSize());
  }
  const outputsEnd = reader.offset;
  skipWitnessesAndLockTime(reader, start, inputs);
  return outputsEnd;
}

/** Returns the txid, in the byte order of an outpoint. It leaves out the marker, the flag and the witnesses. */
export function txidAt(block: Uint8Array, transactionAt: number): Uint8Array {
  const reader = new ByteReader(block, "the block");
  reader.skip(transactionAt);
  const outputsEnd = skipTransaction(reader);
  return sha256d(concat([
    block.subarray(transactionAt, transactionAt + 4),
    block.subarray(transactionAt + (hasWitnesses(block, transactionAt) ? 6 : 4), outputsEnd),
    block.subarray(reader.offset - 4, reader.offset),
  ]));
}

/**
 * Visits every output that a block creates and, if they are given, those that it spends. Returns its number of
 * transactions. Throws unless the spent outputs match the block's inputs exactly in number.
 */
export function walkBlock(bytes: BlockBytes | RawBlock, visitor: OutputVisitor): number {
  const block = new ByteReader(bytes.block, "the block");
  const spent = bytes.spent && new ByteReader(bytes.spent, "the block's spent outputs");
  if (bytes.block.length > BLOCK_BYTES_MAX) block.fail(`it has ${bytes.block.length} bytes`);
  block.skip(HEADER_BYTES);
  const transactions = block.compactSize();
  if (transactions === 0) block.fail("it has no transactions");
  const listed = spent?.compactSize();
  if (listed !== transactions) spent?.fail(`they are for ${listed} transactions, and the block has ${transactions}`);
  for (let index = 0; index < transactions; index++) {
    visitor.beginTransaction(block.offset);
    const inputs = walkTransaction(block, visitor);
    if (spent === undefined) continue;
    // Only the first transaction is a coinbase. Missing prevouts anywhere else mean lost data.
    const expected = index === 0 ? 0 : inputs;
    const found = spent.compactSize();
    if (found !== expected) spent.fail(`transaction ${index} spends ${expected} outputs, and ${found} are given`);
    visitOutputs(spent, found, visitor, true);
  }
  block.expectEnd();
  spent?.expectEnd();
  return transactions;
}
