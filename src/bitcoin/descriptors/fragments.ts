/** Declares miniscript's fragments (BIP379): what each takes, what type it has, and what script it stands for. */
import { either, type Execution, POP, PUSH, sequence, thresholdExecution } from "./execution.ts";
import { type KeyValues, OP, push, pushNumber, type Script, withVerify } from "./script.ts";

/** The one-letter properties have the names that BIP379 gives them. One that is absent is false. */
export interface Fragment {
  /** A fragment leaves true or false (B), nothing (V) or a key (K), or works below the top of the stack (W). */
  readonly type: "B" | "V" | "K" | "W";
  /** It takes no items from the stack. */
  readonly z?: boolean;
  /** It takes exactly one item. */
  readonly o?: boolean;
  /** It can be satisfied without a zero on top of the stack. */
  readonly n?: boolean;
  /** Anyone can dissatisfy it. */
  readonly d?: boolean;
  /** It leaves exactly 1 when it is satisfied. */
  readonly u?: boolean;
  /** Satisfying it takes a signature. */
  readonly s?: boolean;
  /** Dissatisfying it takes a signature, or cannot be done. */
  readonly f?: boolean;
  /** There is exactly one way to dissatisfy it without a signature. */
  readonly e?: boolean;
  /** A third party could change a witness that satisfies it, even if that is true of none of its arguments. */
  readonly malleable?: boolean;
  readonly script: Script;
  /** These describe how the script runs when it is satisfied, and when it is dissatisfied. */
  readonly sat?: Execution;
  readonly dissat?: Execution;
}

export interface Combinator {
  /** Each argument must have one of the types in upper case, and all of the properties in lower case. */
  readonly takes: readonly string[];
  readonly build: (...args: Fragment[]) => Fragment;
}

/** Gives a multisig's keys in the order and the form that its script holds them in. */
export type KeyList = (valueOf: KeyValues) => string[];

/** Every fragment that names keys has these properties. So does `0`, because nothing satisfies it. */
const SIGNED = { u: true, d: true, e: true, s: true };

export const FALSE: Fragment = { type: "B", ...SIGNED, z: true, script: [pushNumber(0)], dissat: PUSH };
export const TRUE: Fragment = { type: "B", z: true, u: true, f: true, script: [pushNumber(1)], sat: PUSH };

export function keyFragment(pushKey: Script[number]): Fragment {
  return { type: "K", ...SIGNED, o: true, n: true, script: [pushKey], sat: PUSH, dissat: PUSH };
}

export function keyHashFragment(pushKeyHash: Script[number]): Fragment {
  const script = [OP.DUP, OP.HASH160, pushKeyHash, OP.EQUALVERIFY];
  const execution = sequence(PUSH, PUSH, POP, POP);
  return { type: "K", ...SIGNED, n: true, script, sat: execution, dissat: execution };
}

export function multiFragment(threshold: number, keyCount: number, keysOf: KeyList): Fragment {
  const pushKeys: Script[number] = (valueOf) => keysOf(valueOf).map(push).join("");
  const script = [pushNumber(threshold), pushKeys, pushNumber(keyCount), OP.CHECKMULTISIG];
  const execution = { consumed: threshold, peak: threshold + keyCount + 2, multisigKeys: keyCount };
  return { type: "B", ...SIGNED, n: true, script, sat: execution, dissat: execution };
}

/** Tapscript has no OP_CHECKMULTISIG, so `multi_a` counts the good signatures one key at a time. */
export function multiAFragment(threshold: number, keyCount: number, keysOf: KeyList): Fragment {
  const checkKeys: Script[number] = (valueOf) =>
    keysOf(valueOf).map((key, at) => push(key) + (at === 0 ? OP.CHECKSIG : OP.CHECKSIGADD)).join("");
  const script = [checkKeys, pushNumber(threshold), OP.NUMEQUAL];
  const execution = { consumed: keyCount - 1, peak: keyCount, multisigKeys: 0 };
  return { type: "B", ...SIGNED, script, sat: execution, dissat: execution };
}

export function timelockFragment(value: number, opcode: string): Fragment {
  return { type: "B", z: true, f: true, script: [pushNumber(value), opcode], sat: PUSH };
}

export function hashFragment(digest: string, opcode: string): Fragment {
  const script = [OP.SIZE, pushNumber(32), OP.EQUALVERIFY, opcode, push(digest), OP.EQUAL];
  return { type: "B", o: true, n: true, d: true, u: true, script, sat: sequence(PUSH, PUSH, POP, POP, PUSH, POP) };
}

export function thresh(threshold: number, count: number): Combinator {
  return {
    takes: Array.from({ length: count }, (_, at) => at === 0 ? "Bdu" : "Wdu"),
    build(...args) {
      const unsignedCount = args.filter(({ s }) => !s).length;
      const withInput = args.filter(({ z }) => !z);
      const additions = args.flatMap(({ script }, at) => at === 0 ? script : [...script, OP.ADD]);
      return {
        type: "B",
        z: withInput.length === 0,
        o: withInput.length === 1 && withInput.every(({ o }) => o),
        d: true,
        u: true,
        s: unsignedCount < threshold,
        e: unsignedCount === 0,
        malleable: unsignedCount > threshold || !args.every(({ e }) => e),
        script: [...additions, pushNumber(threshold), OP.EQUAL],
        sat: thresholdExecution(args, threshold),
        dissat: thresholdExecution(args, 0),
      };
    },
  };
}

/** Returns the properties of a script that always runs both `x` and `y`. */
function inputsOfBoth(x: Fragment, y: Fragment): Pick<Fragment, "z" | "o"> {
  return { z: x.z && y.z, o: x.z && y.o || x.o && y.z };
}

/** Returns the properties of a script that runs `y` only if `x` is dissatisfied. */
function fallback(x: Fragment, y: Fragment): Pick<Fragment, "z" | "o" | "s" | "malleable"> {
  return { z: x.z && y.z, o: x.o && y.z, s: x.s && y.s, malleable: !(x.e && (x.s || y.s)) };
}

function andV(x: Fragment, y: Fragment): Fragment {
  return {
    type: y.type,
    ...inputsOfBoth(x, y),
    n: x.n || x.z && y.n,
    u: y.u,
    s: x.s || y.s,
    f: x.s || y.f,
    script: [...x.script, ...y.script],
    sat: sequence(x.sat, y.sat),
  };
}

function andB(x: Fragment, y: Fragment): Fragment {
  return {
    type: "B",
    ...inputsOfBoth(x, y),
    n: x.n || x.z && y.n,
    d: x.d && y.d,
    u: true,
    s: x.s || y.s,
    f: x.f && (y.f || x.s) || y.f && y.s,
    e: x.e && y.e && x.s && y.s,
    script: [...x.script, ...y.script, OP.BOOLAND],
    sat: sequence(x.sat, y.sat, POP),
    dissat: sequence(x.dissat, y.dissat, POP),
  };
}

function andOr(x: Fragment, y: Fragment, z: Fragment): Fragment {
  return {
    type: y.type,
    z: x.z && y.z && z.z,
    o: x.z && y.o && z.o || x.o && y.z && z.z,
    d: z.d,
    u: y.u && z.u,
    s: z.s && (x.s || y.s),
    f: z.f && (x.s || y.f),
    e: z.e && (x.s || y.f),
    malleable: !(x.e && (x.s || y.s || z.s)),
    script: [...x.script, OP.NOTIF, ...z.script, OP.ELSE, ...y.script, OP.ENDIF],
    sat: either(sequence(x.sat, POP, y.sat), sequence(x.dissat, POP, z.sat)),
    dissat: sequence(x.dissat, POP, z.dissat),
  };
}

function orB(x: Fragment, y: Fragment): Fragment {
  return {
    type: "B",
    ...inputsOfBoth(x, y),
    d: true,
    u: true,
    s: x.s && y.s,
    e: true,
    malleable: !(x.e && y.e && (x.s || y.s)),
    script: [...x.script, ...y.script, OP.BOOLOR],
    sat: either(sequence(x.sat, y.dissat, POP), sequence(x.dissat, y.sat, POP)),
    dissat: sequence(x.dissat, y.dissat, POP),
  };
}

function orC(x: Fragment, y: Fragment): Fragment {
  return {
    type: "V",
    ...fallback(x, y),
    f: true,
    script: [...x.script, OP.NOTIF, ...y.script, OP.ENDIF],
    sat: either(sequence(x.sat, POP), sequence(x.dissat, POP, y.sat)),
  };
}

function orD(x: Fragment, y: Fragment): Fragment {
  return {
    type: "B",
    ...fallback(x, y),
    d: y.d,
    u: y.u,
    f: y.f,
    e: y.e,
    script: [...x.script, OP.IFDUP, OP.NOTIF, ...y.script, OP.ENDIF],
    sat: either(sequence(x.sat, PUSH, POP), sequence(x.dissat, POP, y.sat)),
    dissat: sequence(x.dissat, POP, y.dissat),
  };
}

function orI(x: Fragment, y: Fragment): Fragment {
  return {
    type: x.type,
    o: x.z && y.z,
    d: x.d || y.d,
    u: x.u && y.u,
    s: x.s && y.s,
    f: x.f && y.f,
    e: x.e && y.f || x.f && y.e,
    malleable: !(x.s || y.s),
    script: [OP.IF, ...x.script, OP.ELSE, ...y.script, OP.ENDIF],
    sat: sequence(POP, either(x.sat, y.sat)),
    dissat: sequence(POP, either(x.dissat, y.dissat)),
  };
}

/** Returns `x` as a W fragment, which the wrappers `a:` and `s:` make in different ways. */
function belowTop(x: Fragment, script: Script): Fragment {
  return { ...x, type: "W", z: false, o: false, n: false, script };
}

/** Returns a fragment that skips `x` if `test` leaves a zero, as the wrappers `d:` and `j:` do. */
function unlessZero(x: Fragment, test: Script): Fragment {
  const script = [...test, OP.IF, ...x.script, OP.ENDIF];
  const dissat = sequence(PUSH, POP);
  return { type: "B", n: true, d: true, s: x.s, e: x.f, script, sat: sequence(dissat, x.sat), dissat };
}

function checkSignature(x: Fragment): Fragment {
  const script = [...x.script, OP.CHECKSIG];
  return { ...x, type: "B", script, sat: sequence(x.sat, POP), dissat: sequence(x.dissat, POP) };
}

function verify({ z, o, n, s, script, sat }: Fragment): Fragment {
  return { type: "V", z, o, n, s, f: true, script: withVerify(script), sat: sequence(sat, POP) };
}

/** A wrapper is named here by its letter and a colon. */
export const COMBINATORS: ReadonlyMap<string, Combinator> = new Map<string, Combinator>([
  ["and_v", { takes: ["V", "BKV"], build: andV }],
  ["and_b", { takes: ["B", "W"], build: andB }],
  ["and_n", { takes: ["Bdu", "B"], build: (x, y) => andOr(x, y, FALSE) }],
  ["andor", { takes: ["Bdu", "BKV", "BKV"], build: andOr }],
  ["or_b", { takes: ["Bd", "Wd"], build: orB }],
  ["or_c", { takes: ["Bdu", "V"], build: orC }],
  ["or_d", { takes: ["Bdu", "B"], build: orD }],
  ["or_i", { takes: ["BKV", "BKV"], build: orI }],
  ["a:", { takes: ["B"], build: (x) => belowTop(x, [OP.TOALTSTACK, ...x.script, OP.FROMALTSTACK]) }],
  ["s:", { takes: ["Bo"], build: (x) => belowTop(x, [OP.SWAP, ...x.script]) }],
  ["c:", { takes: ["K"], build: checkSignature }],
  ["d:", { takes: ["Vz"], build: (x) => ({ ...unlessZero(x, [OP.DUP]), o: true }) }],
  ["j:", { takes: ["Bn"], build: (x) => ({ ...unlessZero(x, [OP.SIZE, OP.ZERO_NOTEQUAL]), o: x.o, u: x.u }) }],
  ["v:", { takes: ["B"], build: verify }],
  ["n:", { takes: ["B"], build: (x) => ({ ...x, u: true, script: [...x.script, OP.ZERO_NOTEQUAL] }) }],
  ["t:", { takes: ["V"], build: (x) => andV(x, TRUE) }],
  ["l:", { takes: ["B"], build: (x) => orI(FALSE, x) }],
  ["u:", { takes: ["B"], build: (x) => orI(x, FALSE) }],
]);
