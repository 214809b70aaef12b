/** Splits a descriptor (BIP380) into a tree of expressions, without yet asking what they mean. */
import { UsageError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";

/** A tap tree of 128 levels fits, with a leaf that chains as many signatures as the stack can hold. */
const DEPTH_MAX = 1200;
/** Checking a `thresh` takes time that grows with the square of its arguments, so their number needs a bound. */
const PARTS_MAX = 5000;

/** This is the name of a tap tree's branch, which is written `{LEFT,RIGHT}`. */
export const BRANCH = "{";

export interface Expression {
  /** Holds a function's name with any miniscript wrappers, or else a whole key, number or hash. */
  readonly name: string;
  /** This is empty unless the expression is a function or a branch. */
  readonly args: readonly Expression[];
  /** Holds the derivation path that follows `musig(...)`. */
  readonly suffix: string;
  /** The expression starts at this offset in the text. */
  readonly offset: number;
}

function placeOf(where?: Pick<Expression, "offset">): string {
  return where === undefined ? "" : ` (at character ${where.offset + 1})`;
}

/** Reports a mistake in a descriptor. The reason must not quote a key, because a key reveals a wallet's addresses. */
export function invalid(reason: string, where?: Pick<Expression, "offset">): UsageError {
  return new UsageError(`The descriptor is not valid: ${reason}${placeOf(where)}`);
}

/** Reports a descriptor that may be well formed, but whose addresses are not derived here. */
export function unsupported(reason: string, where?: Pick<Expression, "offset">): UsageError {
  return new UsageError(`The descriptor is not supported: ${reason}${placeOf(where)}`);
}

export function parseExpression(text: string): Expression {
  const word = /[^(){},]*/y;
  let offset = 0;
  let parts = 0;

  function readWord(): string {
    word.lastIndex = offset;
    const [found] = word.exec(text)!;
    offset += found.length;
    return found;
  }

  function readArguments(closing: string, depth: number): Expression[] {
    if (depth > DEPTH_MAX) throw unsupported(`it is nested more than ${grouped(DEPTH_MAX)} deep`);
    const args: Expression[] = [];
    do {
      offset++;
      args.push(read(depth));
    } while (text[offset] === ",");
    if (offset === text.length) throw invalid(`it ends before a closing "${closing}"`);
    if (text[offset] !== closing) throw invalid(`"," or "${closing}" is expected`, { offset });
    offset++;
    return args;
  }

  function read(depth: number): Expression {
    const start = offset;
    const name = readWord();
    // Each letter before a colon is a miniscript wrapper, which is as much work as a function.
    parts += 1 + Math.max(0, name.indexOf(":"));
    if (parts > PARTS_MAX) throw unsupported(`it has more than ${grouped(PARTS_MAX)} functions and arguments`);
    if (name === "" && text[offset] === BRANCH) {
      return { name: BRANCH, args: readArguments("}", depth + 1), suffix: "", offset: start };
    }
    const args = text[offset] === "(" ? readArguments(")", depth + 1) : [];
    return { name, args, suffix: name === "musig" ? readWord() : "", offset: start };
  }

  const expression = read(0);
  if (offset < text.length) throw invalid("more text follows its end", { offset });
  return expression;
}

/** Writes an expression as text again. A part for which `replace` returns a text is written as that text. */
export function textOf(expression: Expression, replace: (part: Expression) => string | undefined): string {
  const { name, args, suffix } = expression;
  const replacement = replace(expression);
  if (replacement !== undefined || args.length === 0) return replacement ?? name;
  const inside = args.map((argument) => textOf(argument, replace)).join();
  return name === BRANCH ? `{${inside}}` : `${name}(${inside})${suffix}`;
}

/** Returns a function's arguments, and throws unless there are exactly `count`. */
export function argumentsOf(expression: Expression, count: number): readonly Expression[] {
  const { name, args } = expression;
  if (args.length === count) return args;
  throw invalid(`${name}() takes ${count} argument${count === 1 ? "" : "s"}, and has ${args.length}`, expression);
}

export function onlyArgumentOf(expression: Expression): Expression {
  return argumentsOf(expression, 1)[0]!;
}

/** Returns a function's first argument, which must be a number from 1 to `max`. */
export function numberIn(expression: Expression, max: number): number {
  const [first] = expression.args;
  const value = first?.args.length === 0 && /^\d+$/.test(first.name) ? Number(first.name) : 0;
  if (value >= 1 && value <= max) return value;
  throw invalid(`the number in ${expression.name}() must be from 1 to ${grouped(max)}`, expression);
}

/** Returns a function's only argument in lower case. It must be bytes in hex, and `byteCount` of them if given. */
export function hexIn(expression: Expression, byteCount?: number): string {
  const { name, args } = onlyArgumentOf(expression);
  const isHex = args.length === 0 && /^[\da-f]+$/i.test(name) && name.length % 2 === 0;
  if (isHex && (byteCount === undefined || name.length === 2 * byteCount)) return name.toLowerCase();
  throw invalid(`${expression.name}() takes ${byteCount ?? "whole"} bytes in hex`, expression);
}
