/** Compiles the scripts that hold keys, and refuses the miniscript (BIP379) that Bitcoin Core does not call sane. */
import type { UsageError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";
import * as fragments from "./fragments.ts";
import type { Combinator, Fragment, KeyList } from "./fragments.ts";
import { hash160 } from "./hashes.ts";
import type { Key, Scope } from "./keys.ts";
import { type KeyValues, OP, opcodeCountOf, push, type Script, sizeOf, xOnly } from "./script.ts";
import { argumentsOf, type Expression, hexIn, invalid, numberIn, onlyArgumentOf, unsupported } from "./syntax.ts";

const TIMELOCK_MAX = 2 ** 31 - 1;
/** A relative timelock with this bit counts time, not blocks (BIP68). */
const RELATIVE_TIME_FLAG = 1 << 22;
/** An absolute timelock from this value on is a time, not a height. */
const ABSOLUTE_TIME_MIN = 500_000_000;
const MULTI_KEYS_MAX = 20;
const MULTI_A_KEYS_MAX = 999;

const HASHES: ReadonlyMap<string, { opcode: string; byteCount: number }> = new Map([
  ["sha256", { opcode: OP.SHA256, byteCount: 32 }],
  ["hash256", { opcode: OP.HASH256, byteCount: 32 }],
  ["ripemd160", { opcode: OP.RIPEMD160, byteCount: 20 }],
  ["hash160", { opcode: OP.HASH160, byteCount: 20 }],
]);

/** Matches the name of a multisig function, and captures whether it is sorted and whether it is for taproot. */
export const MULTISIG = /^(sorted)?multi(_a)?$/;

export interface ScriptContext {
  readonly scope: Scope;
  /** Parses a key expression, and notes it as one of the descriptor's keys. */
  readonly readKey: (expression: Expression) => Key;
}

interface Miniscript extends Fragment {
  /** Lists the kinds of timelock that are anywhere inside. */
  readonly timelocks?: ReadonlySet<`${"older" | "after"} ${"blocks" | "time"}`>;
}

/** Explains why an expression is not a script that can stand where it does. */
export function misplaced(expression: Expression): UsageError {
  const { name, args } = expression;
  // A longer name is not quoted, because it may be part of a key.
  if (args.length === 0 || !/^[\w:]{1,16}$/.test(name)) return invalid("a script function is expected", expression);
  const refuse = (reason: string): UsageError => invalid(`${name}() ${reason}`, expression);
  if (/^(sh|tr|rawtr|addr|raw|combo)$/.test(name)) return refuse("cannot be inside another function");
  if (/^(wsh|wpkh)$/.test(name)) return refuse("can only be outermost or directly inside sh()");
  if (name === "musig") return refuse("is a key, and a script function is expected");
  if (MULTISIG.test(name)) {
    return refuse(`can only be directly inside ${name.endsWith("_a") ? "tr()" : "sh() or wsh()"}`);
  }
  const isMiniscript = /^([a-z]+:\w+|pk_[kh]|older|after|thresh)$/.test(name) || HASHES.has(name) ||
    fragments.COMBINATORS.has(name);
  if (isMiniscript) return refuse("is miniscript, which can only be inside wsh() or tr()");
  return unsupported(`${name}() is an unknown function`, expression);
}

/** Returns a function that gives the key as the script holds it, which in taproot is without its first byte. */
function keyInScript(expression: Expression, { scope, readKey }: ScriptContext): (valueOf: KeyValues) => string {
  const key = readKey(expression);
  return scope === "tr" ? (valueOf) => xOnly(valueOf(key).hex) : (valueOf) => valueOf(key).hex;
}

export function readMultisig(expression: Expression, context: ScriptContext): Fragment {
  const { name, args } = expression;
  const [, sorted, forTaproot] = MULTISIG.exec(name)!;
  if (forTaproot && context.scope !== "tr") throw invalid(`${name}() can only be inside tr()`, expression);
  if (!forTaproot && context.scope === "tr") throw invalid(`tr() takes ${name}_a() in place of ${name}()`, expression);
  const keyCount = Math.max(0, args.length - 1);
  const keysMax = forTaproot ? MULTI_A_KEYS_MAX : MULTI_KEYS_MAX;
  if (keyCount < 1 || keyCount > keysMax) {
    throw invalid(`${name}() takes from 1 to ${keysMax} keys, and has ${keyCount}`, expression);
  }
  const threshold = numberIn(expression, keyCount);
  const keys = args.slice(1).map((argument) => keyInScript(argument, context));
  const inGivenOrder: KeyList = (valueOf) => keys.map((key) => key(valueOf));
  const keysOf: KeyList = sorted ? (valueOf) => inGivenOrder(valueOf).sort() : inGivenOrder;
  return (forTaproot ? fragments.multiAFragment : fragments.multiFragment)(threshold, keyCount, keysOf);
}

function readTimelock(expression: Expression, name: "older" | "after"): Miniscript {
  argumentsOf(expression, 1);
  const value = numberIn(expression, TIMELOCK_MAX);
  const isTime = name === "older" ? (value & RELATIVE_TIME_FLAG) !== 0 : value >= ABSOLUTE_TIME_MIN;
  const opcode = name === "older" ? OP.CHECKSEQUENCEVERIFY : OP.CHECKLOCKTIMEVERIFY;
  const timelocks = new Set([`${name} ${isTime ? "time" : "blocks"}` as const]);
  return { ...fragments.timelockFragment(value, opcode), timelocks };
}

/** Throws if a spend may need all of these arguments, and one counts blocks where another counts time. */
function checkTimelocks(args: readonly Miniscript[], expression: Expression): void {
  const seen = new Set<string>();
  for (const { timelocks = [] } of args) {
    for (const kind of timelocks) {
      const otherUnit = kind.replace(/blocks|time/, (unit) => unit === "time" ? "blocks" : "time");
      if (seen.has(otherUnit)) throw invalid(`${expression.name}() mixes timelocks in blocks and in time`, expression);
    }
    for (const kind of timelocks) seen.add(kind);
  }
}

/** Checks the arguments' types, and builds the fragment. */
function combine({ takes, build }: Combinator, args: readonly Miniscript[], expression: Expression): Miniscript {
  const { name } = expression;
  const label = name.endsWith(":") ? `the wrapper ${name}` : `${name}()`;
  args.forEach((argument, at) => {
    const types = takes[at]!.replace(/[a-z]/g, "");
    const properties = [...takes[at]!.slice(types.length)] as ("z" | "o" | "n" | "d" | "u")[];
    if (types.includes(argument.type) && properties.every((property) => argument[property])) return;
    const wanted = [...types].join(" or ") + properties.join("");
    throw invalid(`argument ${at + 1} of ${label} must have the miniscript type ${wanted}`, expression);
  });
  // Where two arguments may each be of several types, they are branches, and must leave the same on the stack.
  if (new Set(args.filter((_, at) => takes[at] === "BKV").map(({ type }) => type)).size > 1) {
    throw invalid(`the branches of ${label} must have the same miniscript type`, expression);
  }
  const fragment = build(...args);
  if (fragment.malleable) throw invalid(`${label} is malleable: others could alter a spend's witness`, expression);
  return { ...fragment, timelocks: new Set(args.flatMap(({ timelocks = [] }) => [...timelocks])) };
}

function readThresh(expression: Expression, context: ScriptContext): Miniscript {
  const args = expression.args.slice(1).map((argument) => readWrapped(argument, context));
  if (args.length === 0) throw invalid("thresh() takes a number and then one or more scripts", expression);
  const threshold = numberIn(expression, args.length);
  if (threshold > 1) checkTimelocks(args, expression);
  return combine(fragments.thresh(threshold, args.length), args, expression);
}

function readFragment(expression: Expression, context: ScriptContext): Miniscript {
  const { name, args } = expression;
  if (args.length === 0 && (name === "0" || name === "1")) return name === "0" ? fragments.FALSE : fragments.TRUE;
  if (name === "older" || name === "after") return readTimelock(expression, name);
  if (name === "thresh") return readThresh(expression, context);
  if (/^pk(h|_k|_h)?$/.test(name)) {
    const key = keyInScript(onlyArgumentOf(expression), context);
    const fragment = name.endsWith("h")
      ? fragments.keyHashFragment((valueOf) => push(hash160(key(valueOf))))
      : fragments.keyFragment((valueOf) => push(key(valueOf)));
    return name.includes("_") ? fragment : wrap("c", fragment, expression, context);
  }
  if (name === "multi" || name === "multi_a") {
    const musig = args.find((argument) => argument.name === "musig");
    if (musig && context.scope === "tr") {
      throw unsupported("Bitcoin Core takes musig() in a multi_a() only if that is a whole leaf", musig);
    }
    return readMultisig(expression, context);
  }
  const hash = HASHES.get(name);
  if (hash !== undefined) return fragments.hashFragment(hexIn(expression, hash.byteCount), hash.opcode);
  const combinator = fragments.COMBINATORS.get(name);
  if (combinator === undefined) throw misplaced(expression);
  const parts = argumentsOf(expression, combinator.takes.length).map((argument) => readWrapped(argument, context));
  if (name.startsWith("and")) checkTimelocks(parts.slice(0, 2), expression);
  return combine(combinator, parts, expression);
}

function wrap(letter: string, inner: Miniscript, expression: Expression, { scope }: ScriptContext): Miniscript {
  const name = `${letter}:`;
  const wrapper = fragments.COMBINATORS.get(name);
  if (wrapper === undefined) throw invalid(`${name} is not a miniscript wrapper`, expression);
  const wrapped = combine(wrapper, [inner], { ...expression, name });
  // The result of `d:` is its own input, and only in tapscript does consensus make OP_IF demand that this is exactly 1.
  return letter === "d" && scope === "tr" ? { ...wrapped, u: true } : wrapped;
}

function readWrapped(expression: Expression, context: ScriptContext): Miniscript {
  const [, letters = "", name = ""] = /^(?:([a-z]+):)?(.*)$/s.exec(expression.name)!;
  if (name.includes(":")) throw invalid("wrappers must be letters before a single colon, as in sv:", expression);
  const inner = readFragment({ ...expression, name }, context);
  return [...letters].reduceRight((wrapped, letter) => wrap(letter, wrapped, expression, context), inner);
}

/** Throws if a script takes more of something than consensus or relay policy allows. */
export function checkScriptLimit(amount: number, limit: number, unit: string, expression: Expression): void {
  if (amount <= limit) return;
  throw invalid(`the script takes ${grouped(amount)} ${unit}, and the limit is ${grouped(limit)}`, expression);
}

/** Makes all of Core's checks but the one for repeated keys, for which the keys have to be derived. */
export function readMiniscript(expression: Expression, context: ScriptContext): Script {
  const { type, s, sat, script } = readWrapped(expression, context);
  if (type !== "B") throw invalid(`a whole script must have the miniscript type B, not ${type}`, expression);
  if (!s) throw invalid("the script can be spent without a signature", expression);
  if (sat === undefined) throw invalid("the script can never be spent", expression);
  // The counts of stack items include the one that is left at the end.
  if (context.scope === "tr") checkScriptLimit(sat.peak + 1, 1000, "stack items", expression);
  if (context.scope === "wsh") {
    checkScriptLimit(sizeOf(script), 3600, "bytes", expression);
    checkScriptLimit(opcodeCountOf(script) + sat.multisigKeys, 201, "opcodes", expression);
    checkScriptLimit(sat.consumed + 1, 100, "witness items", expression);
  }
  return script;
}
