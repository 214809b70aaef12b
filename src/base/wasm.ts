/** Assembles a WebAssembly module from expressions, so that no binary is kept in the source. */

/** Holds bytes of the binary format, nested in the same way as the expressions that made them. */
export type Code = number | readonly Code[];

/**
 * Declares a function with no result. Its locals are numbered with the parameters first, then the i32s, then the v128s.
 */
export interface WasmFunction {
  readonly name: string;
  /** The function takes this many parameters, all of type i32. */
  readonly parameters: number;
  readonly i32Locals: number;
  readonly v128Locals: number;
  readonly body: Code;
}

const PREAMBLE = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const SECTION = { types: 1, functions: 3, memories: 5, exports: 7, code: 10 };
const TYPE = { i32: 0x7f, v128: 0x7b, function: 0x60, none: 0x40 };
const EXPORT = { function: 0, memory: 2 };
const WITH_MAXIMUM = 1;
const END = 0x0b;
const PAGE_BYTES = 65_536;

/** Encodes LEB128, the format's variable-length integer. */
function unsigned(value: number): Code {
  return value < 0x80 ? value : [value & 0x7f | 0x80, unsigned(value >>> 7)];
}

function signed(value: number): Code {
  return value >= -0x40 && value < 0x40 ? value & 0x7f : [value & 0x7f | 0x80, signed(value >> 7)];
}

function flatten(code: Code, bytes: number[] = []): number[] {
  if (typeof code === "number") bytes.push(code);
  else for (const part of code) flatten(part, bytes);
  return bytes;
}

const list = (items: readonly Code[]): Code => [unsigned(items.length), items];
const sized = (code: Code): Code => list(flatten(code));
const text = (name: string): Code => list([...new TextEncoder().encode(name)]);
const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];
/** Encodes a memory instruction's immediates: no promise of alignment, and a constant to add to the address. */
const offsetBy = (offset: number): Code => [0, unsigned(offset)];
const chained = (opcode: Code) => (first: Code, ...rest: Code[]): Code => [first, rest.map((next) => [next, opcode])];

export const get = (local: number): Code => [0x20, unsigned(local)];
export const set = (local: number, value: Code): Code => [value, 0x21, unsigned(local)];
/** `index` is the function's index in the list given to `instantiate`. */
export const call = (index: number): Code => [0x10, unsigned(index)];

export const i32 = {
  constant: (value: number): Code => [0x41, signed(value)],
  add: chained(0x6a),
  lessThan: (left: Code, right: Code): Code => [left, right, 0x49],
};

/** These instructions treat 128 bits as four 32-bit lanes, where lanes matter. */
export const v128 = {
  load: (address: Code, offset: number): Code => [address, simd(0), offsetBy(offset)],
  store: (address: Code, offset: number, value: Code): Code => [address, value, simd(11), offsetBy(offset)],
  /** Picks 16 bytes by index: 0 to 15 are in `left`, and 16 to 31 in `right`. */
  shuffle: (left: Code, right: Code, indexes: readonly number[]): Code => [left, right, simd(13), indexes],
  /** Puts the same word in every lane. */
  splat: (value: number): Code => [i32.constant(value | 0), simd(17)],
  and: chained(simd(78)),
  xor: chained(simd(81)),
  shiftLeft: (value: Code, bits: number): Code => [value, i32.constant(bits), simd(171)],
  shiftRight: (value: Code, bits: number): Code => [value, i32.constant(bits), simd(173)],
  add: chained(simd(174)),
};

/** `counter = 0; do { body; counter += step } while (counter < until)` */
export function loop(counter: number, range: { until: Code; step: number }, body: Code): Code {
  const begin = [0x03, TYPE.none];
  const repeatIf = [0x0d, 0];
  return [
    set(counter, i32.constant(0)),
    begin,
    body,
    set(counter, i32.add(get(counter), i32.constant(range.step))),
    i32.lessThan(get(counter), range.until),
    repeatIf,
    END,
  ];
}

/** Exports each function by its name, and `memory`, which has at least `memoryBytes`. */
export function instantiate(functions: readonly WasmFunction[], memoryBytes: number): WebAssembly.Exports {
  const section = (id: number, items: readonly Code[]): Code => [id, sized(list(items))];
  const typeOf = ({ parameters }: WasmFunction): Code => [
    TYPE.function,
    list(new Array(parameters).fill(TYPE.i32)),
    list([]),
  ];
  const codeOf = ({ i32Locals, v128Locals, body }: WasmFunction): Code =>
    sized([list([[unsigned(i32Locals), TYPE.i32], [unsigned(v128Locals), TYPE.v128]]), body, END]);
  const pages = unsigned(Math.ceil(memoryBytes / PAGE_BYTES));
  const bytes = flatten([
    PREAMBLE,
    section(SECTION.types, functions.map(typeOf)),
    section(SECTION.functions, functions.map((_, index) => unsigned(index))),
    section(SECTION.memories, [[WITH_MAXIMUM, pages, pages]]),
    section(SECTION.exports, [
      [text("memory"), EXPORT.memory, 0],
      ...functions.map(({ name }, index) => [text(name), EXPORT.function, unsigned(index)]),
    ]),
    section(SECTION.code, functions.map(codeOf)),
  ]);
  return new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.from(bytes))).exports;
}
