/** Compiles a descriptor's outer functions (BIP381 to BIP387) into a way to make its output scripts. */
import { UsageError } from "../../base/errors.ts";
import { parseAddress } from "../address.ts";
import { KEY_WORDS_MAX, readScriptKey } from "../address_key.ts";
import { ByteWriter, viewOf } from "../bytes.ts";
import { type Network, NETWORKS } from "../networks.ts";
import { hash160, sha256, taggedHash } from "./hashes.ts";
import { type Key, parseKey, type Scope } from "./keys.ts";
import { checkScriptLimit, misplaced, MULTISIG, readMiniscript, readMultisig } from "./miniscript.ts";
import { hexOf, type KeyValues, OP, push, pushNumber, type Script, sizeOf, xOnly } from "./script.ts";
import { BRANCH, type Expression, hexIn, invalid, onlyArgumentOf, parseExpression, unsupported } from "./syntax.ts";
import { addTweaks, compressedKeyOf, withEvenY } from "./tweaked_keys.ts";

const REDEEM_SCRIPT_BYTES_MAX = 520;
const TAP_TREE_DEPTH_MAX = 128;
const TAPSCRIPT_VERSION = 0xc0;

const tapLeafHash = taggedHash("TapLeaf");
const tapBranchHash = taggedHash("TapBranch");
const tapTweakHash = taggedHash("TapTweak");

/** Gives the output script in hex for each index. It takes them all at once, so that taproot can batch its tweaks. */
type OutputScripts = (rows: readonly KeyValues[]) => string[];

export interface Descriptor {
  readonly tree: Expression;
  /** Maps each key expression of the tree to its key. A musig's participants are not listed apart from it. */
  readonly keys: ReadonlyMap<Expression, Key>;
  /** Lists the keys of each miniscript, in which no key may be repeated. */
  readonly miniscriptKeys: readonly (readonly Key[])[];
  /** For `combo()` these are the P2PKH scripts only. */
  readonly outputScripts: OutputScripts;
}

/** Collects a descriptor's keys while its tree is read. */
interface Reading {
  readonly network: Network;
  readonly keys: Map<Expression, Key>;
  readonly miniscriptKeys: Key[][];
}

/** Returns the script in the form that `AddressEncoder` takes, or undefined if the script has no address. */
export function addressKeyOf(script: string): Int32Array | undefined {
  const key = new Int32Array(KEY_WORDS_MAX);
  return readScriptKey(key, 0, viewOf(Uint8Array.fromHex(script)), 0, script.length / 2) ? key : undefined;
}

function readKey(expression: Expression, scope: Scope, { keys, network }: Reading): Key {
  return keys.getOrInsert(expression, parseKey(expression, scope, network));
}

/** Reads a script that holds keys itself, and not the hash of another script. */
function readKeyScript(expression: Expression, scope: Scope, reading: Reading): Script {
  const keys: Key[] = [];
  const noteKey = (argument: Expression): Key => {
    const key = readKey(argument, scope, reading);
    keys.push(key);
    return key;
  };
  // A multisig that is a whole script is not miniscript, so it may be sorted and may repeat a key.
  if (MULTISIG.test(expression.name)) return readMultisig(expression, { scope, readKey: noteKey }).script;
  if (scope !== "wsh" && scope !== "tr" && !/^pkh?$/.test(expression.name)) throw misplaced(expression);
  reading.miniscriptKeys.push(keys);
  return readMiniscript(expression, { scope, readKey: noteKey });
}

/** Reads a script that can be an output by itself, or be inside `sh()`. */
function readScript(expression: Expression, scope: "top" | "sh", reading: Reading): Script {
  if (expression.name === "wpkh") {
    const key = readKey(onlyArgumentOf(expression), "wpkh", reading);
    return [pushNumber(0), (valueOf) => push(hash160(valueOf(key).hex))];
  }
  if (expression.name === "wsh") {
    const witnessScript = readKeyScript(onlyArgumentOf(expression), "wsh", reading);
    return [pushNumber(0), (valueOf) => push(sha256(hexOf(witnessScript, valueOf)))];
  }
  return readKeyScript(expression, scope, reading);
}

/** Returns a function that gives the tree's Merkle root (BIP341). */
function readTapTree(expression: Expression, depth: number, reading: Reading): (valueOf: KeyValues) => string {
  if (expression.name !== BRANCH) {
    const script = readKeyScript(expression, "tr", reading);
    const head = new ByteWriter().uint8(TAPSCRIPT_VERSION).compactSize(sizeOf(script)).finish().toHex();
    return (valueOf) => tapLeafHash(head + hexOf(script, valueOf));
  }
  if (expression.args.length !== 2) throw invalid("each {} must hold exactly two branches", expression);
  if (depth === TAP_TREE_DEPTH_MAX) throw invalid(`tr() can have at most ${depth} levels of {}`, expression);
  const branches = expression.args.map((branch) => readTapTree(branch, depth + 1, reading));
  return (valueOf) => tapBranchHash(branches.map((rootOf) => rootOf(valueOf)).sort().join(""));
}

const taprootScript = (key: string): string => pushNumber(1) + push(xOnly(key));

function readTaproot(expression: Expression, reading: Reading): OutputScripts {
  const [first, tree, extra] = expression.args;
  if (first === undefined || extra !== undefined) {
    throw invalid("tr() takes a key, and then at most one script or one {} of scripts", expression);
  }
  const key = readKey(first, "tr", reading);
  const rootOf = tree && readTapTree(tree, 0, reading);
  return (rows) => {
    const internalKeys = rows.map((valueOf) => withEvenY(valueOf(key).point));
    const tweaks = rows.map((valueOf) => tapTweakHash(xOnly(valueOf(key).hex) + (rootOf?.(valueOf) ?? "")));
    return addTweaks(internalKeys, tweaks.map((tweak) => Uint8Array.fromHex(tweak)))
      .map((outputKey) => taprootScript(compressedKeyOf(outputKey)));
  };
}

function readAddress(expression: Expression, network: Network): string {
  const { name, args } = onlyArgumentOf(expression);
  const scriptOn = (each: Network): string | undefined => {
    try {
      return args.length === 0 && /^\w+$/.test(name) ? parseAddress(name, each).script.toHex() : undefined;
    } catch {
      // That error would quote the text.
      return undefined;
    }
  };
  const script = scriptOn(network);
  if (script !== undefined) return script;
  const other = Object.values(NETWORKS).find(scriptOn);
  if (other === undefined) throw invalid("addr() does not hold an address. Check it for a typing mistake");
  throw new UsageError(
    `The address is for ${other.name === "mainnet" ? "mainnet" : "a test network"}, not for ${network.name}`,
  );
}

function withoutAddress(what: string): UsageError {
  return unsupported(`${what} holds coins that have no address, and the index finds coins by address`);
}

/** Reads any outermost function but `tr()`. */
function readOutputScript(expression: Expression, reading: Reading): Script {
  switch (expression.name) {
    case "sh": {
      const redeemScript = readScript(onlyArgumentOf(expression), "sh", reading);
      checkScriptLimit(sizeOf(redeemScript), REDEEM_SCRIPT_BYTES_MAX, "bytes", expression);
      return [OP.HASH160, (valueOf) => push(hash160(hexOf(redeemScript, valueOf))), OP.EQUAL];
    }
    case "rawtr": {
      const key = readKey(onlyArgumentOf(expression), "tr", reading);
      return [(valueOf) => taprootScript(valueOf(key).hex)];
    }
    case "combo":
      return readScript({ ...expression, name: "pkh", args: [onlyArgumentOf(expression)] }, "top", reading);
    case "addr":
      return [readAddress(expression, reading.network)];
    case "raw": {
      const script = hexIn(expression);
      if (addressKeyOf(script) === undefined) throw withoutAddress("the script in raw()");
      return [script];
    }
    case "pk":
    case "multi":
    case "sortedmulti":
      throw withoutAddress(`${expression.name}() by itself`);
    default:
      return readScript(expression, "top", reading);
  }
}

/** Parses a descriptor that has no checksum. This derives no keys. */
export function parseDescriptor(text: string, network: Network): Descriptor {
  const tree = parseExpression(text);
  const reading: Reading = { network, keys: new Map(), miniscriptKeys: [] };
  const { keys, miniscriptKeys } = reading;
  if (tree.name === "tr") return { tree, keys, miniscriptKeys, outputScripts: readTaproot(tree, reading) };
  const script = readOutputScript(tree, reading);
  return { tree, keys, miniscriptKeys, outputScripts: (rows) => rows.map((valueOf) => hexOf(script, valueOf)) };
}
