/**
 * Computes double SHA-256 (FIPS 180-4) of four messages at once, each in one lane of a 128-bit vector. For a message as
 * short as a transaction, a call of node:crypto costs far more than the hashing does.
 */
import { call, type Code, get, i32, instantiate, loop, set, v128, type WasmFunction } from "../base/wasm.ts";
import { INITIAL_STATE, ROUND_CONSTANTS } from "./sha256_constants.ts";

export const LANES = 4;
/** A chunk is what SHA-256 calls a block. The name avoids confusion with Bitcoin's blocks. */
export const CHUNK_BYTES = 64;
export const DIGEST_BYTES = 32;

const VECTOR_BYTES = 16;
const ROUNDS = 64;
const STATE_AT = 0;
const SCHEDULE_AT = STATE_AT + 8 * VECTOR_BYTES;
const CONSTANTS_AT = SCHEDULE_AT + ROUNDS * VECTOR_BYTES;
/** The caller may use the memory from this address on. */
export const CALLER_MEMORY_AT = CONSTANTS_AT + ROUNDS * VECTOR_BYTES;

/** The arguments `a` to `d` are addresses in `memory`, one for each lane. */
export interface Sha256Lanes {
  readonly memory: WebAssembly.Memory;
  /** Hashes the next `bytes` of each message: one or more whole chunks. The caller pads the messages. */
  update(a: number, b: number, c: number, d: number, bytes: number): void;
  /** Hashes each digest once more, stores the results, and is ready for new messages. */
  finish(a: number, b: number, c: number, d: number): void;
}

type Eight<T> = [T, T, T, T, T, T, T, T];

const { add, and, xor, load, store, shiftLeft, shiftRight, shuffle, splat } = v128;
const ZERO = i32.constant(0);
const times = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, index) => make(index));
const state = (word: number): Code => load(ZERO, STATE_AT + word * VECTOR_BYTES);
const setState = (word: number, value: Code): Code => store(ZERO, STATE_AT + word * VECTOR_BYTES, value);

/** Returns code that XORs a value's right rotations by each of the `counts`. */
function rotations(value: Code, ...counts: number[]): Code {
  return counts.map((bits) => xor(shiftRight(value, bits), shiftLeft(value, 32 - bits))).reduce((a, b) => xor(a, b));
}

/** Builds SHA-256's compression function, which adds the chunk in the schedule's first 16 words to the state. */
function compressFunction(): WasmFunction {
  // These numbers index the function's WebAssembly locals.
  const at = 0;
  const firstWorking = 1;
  const temporary = 9;
  const far = 10;
  const near = 11;
  const word = (index: number): Code => load(get(at), SCHEDULE_AT + index * VECTOR_BYTES);
  const extendSchedule = [
    set(far, word(1)),
    set(near, word(14)),
    store(
      get(at),
      SCHEDULE_AT + 16 * VECTOR_BYTES,
      add(
        word(0),
        word(9),
        xor(rotations(get(far), 7, 18), shiftRight(get(far), 3)),
        xor(rotations(get(near), 17, 19), shiftRight(get(near), 10)),
      ),
    ),
  ];
  // The eight working variables change names instead of places, and are back where they began after eight rounds.
  const round = (index: number): Code => {
    const local = (variable: number): number => firstWorking + (variable - index & 7);
    const [a, b, c, d, e, f, g, h] = times(8, (variable) => get(local(variable))) as Eight<Code>;
    const constant = load(get(at), CONSTANTS_AT + index * VECTOR_BYTES);
    const choice = xor(g, and(e, xor(f, g)));
    const majority = xor(b, and(xor(a, b), xor(b, c)));
    return [
      set(temporary, add(word(index), constant, h, choice, rotations(e, 6, 11, 25))),
      set(local(3), add(d, get(temporary))),
      set(local(7), add(get(temporary), majority, rotations(a, 2, 13, 22))),
    ];
  };
  const body = [
    loop(at, { until: i32.constant((ROUNDS - 16) * VECTOR_BYTES), step: VECTOR_BYTES }, extendSchedule),
    times(8, (index) => set(firstWorking + index, state(index))),
    loop(at, { until: i32.constant(ROUNDS * VECTOR_BYTES), step: 8 * VECTOR_BYTES }, times(8, round)),
    times(8, (index) => setState(index, add(state(index), get(firstWorking + index)))),
  ];
  return { name: "compress", parameters: 0, i32Locals: 1, v128Locals: 11, body };
}

/** `compressFunction` is function 0 of the module. */
const COMPRESS = call(0);
const TRANSPOSE_LOCALS = 8;

/**
 * Turns four words of each message into a vector for each word, or back, and swaps the bytes of each word, since
 * SHA-256 is big-endian. It uses `TRANSPOSE_LOCALS` locals from `first` on.
 */
function transpose(first: number, read: (row: number) => Code, write: (column: number, value: Code) => Code): Code {
  const pick = (left: number, right: number, words: number[]): Code =>
    shuffle(get(first + left), get(first + right), words.flatMap((word) => times(4, (byte) => 4 * word + byte)));
  const swapped = times(VECTOR_BYTES, (byte) => byte ^ 3);
  return [
    times(LANES, (row) => set(first + row, read(row))),
    times(LANES, (row) => set(first + row, shuffle(get(first + row), get(first + row), swapped))),
    set(first + 4, pick(0, 1, [0, 4, 1, 5])),
    set(first + 5, pick(2, 3, [0, 4, 1, 5])),
    set(first + 6, pick(0, 1, [2, 6, 3, 7])),
    set(first + 7, pick(2, 3, [2, 6, 3, 7])),
    write(0, pick(4, 5, [0, 1, 4, 5])),
    write(1, pick(4, 5, [2, 3, 6, 7])),
    write(2, pick(6, 7, [0, 1, 4, 5])),
    write(3, pick(6, 7, [2, 3, 6, 7])),
  ];
}

const setSchedule = (word: number, value: Code): Code => store(ZERO, SCHEDULE_AT + word * VECTOR_BYTES, value);

function updateFunction(): WasmFunction {
  // These numbers index the function's WebAssembly locals. The four lanes' addresses come before them.
  const bytes = 4;
  const at = 5;
  const firstVector = 6;
  const readChunk = times(CHUNK_BYTES / VECTOR_BYTES, (part) =>
    transpose(
      firstVector,
      (lane) => load(i32.add(get(lane), get(at)), part * VECTOR_BYTES),
      (word, value) => setSchedule(4 * part + word, value),
    ));
  const body = loop(at, { until: get(bytes), step: CHUNK_BYTES }, [readChunk, COMPRESS]);
  return { name: "update", parameters: LANES + 1, i32Locals: 1, v128Locals: TRANSPOSE_LOCALS, body };
}

function finishFunction(): WasmFunction {
  const reset = Array.from(INITIAL_STATE, (value, word) => setState(word, splat(value)));
  const padding = [0x8000_0000, 0, 0, 0, 0, 0, 0, 8 * DIGEST_BYTES];
  const body = [
    times(8, (word) => setSchedule(word, state(word))),
    padding.map((value, word) => setSchedule(8 + word, splat(value))),
    reset,
    COMPRESS,
    times(DIGEST_BYTES / VECTOR_BYTES, (part) =>
      transpose(
        LANES,
        (word) => state(4 * part + word),
        (lane, value) => store(get(lane), part * VECTOR_BYTES, value),
      )),
    reset,
  ];
  return { name: "finish", parameters: LANES, i32Locals: 0, v128Locals: TRANSPOSE_LOCALS, body };
}

export function createSha256Lanes(memoryBytes: number): Sha256Lanes {
  const functions = [compressFunction(), updateFunction(), finishFunction()];
  const lanes = instantiate(functions, memoryBytes) as unknown as Sha256Lanes;
  const fillLanes = (at: number, words: Int32Array): void =>
    words.forEach((word, index) => new Int32Array(lanes.memory.buffer, at + index * VECTOR_BYTES, LANES).fill(word));
  fillLanes(STATE_AT, INITIAL_STATE);
  fillLanes(CONSTANTS_AT, ROUND_CONSTANTS);
  return lanes;
}
