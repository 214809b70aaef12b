/** Makes random descriptors, of which about half are valid, for comparing the parser with Bitcoin Core's. */
import { secp256k1 } from "@noble/curves/secp256k1.js";
import { SeededRandom } from "../../src/sim/random.ts";
import { accountKey } from "../../tasks/support/account_key.ts";

const KEY_COUNT = 40;
const EXTENDED_KEYS = Array.from({ length: KEY_COUNT }, (_, at) => accountKey(at));
const POINTS = Array.from({ length: KEY_COUNT }, (_, at) => secp256k1.Point.BASE.multiply(BigInt(at + 1)));

const GOOD_PATHS = ["", "/3", "/*", "/0/*", "/1/*", "/<0;1>/*", "/<2;3>/*", "/<4;5>", "/2147483647/007/*"];
const ODD_PATHS = "/<0> /<1;1>/* /<0;1;2>/* /<0;1>/<2;3> /1h /*h /*/0 / /2147483648 /-1 /<0;> /<0;1h>".split(" ");
const ORIGINS = ["[d34db33f]", "[D34DB33F/48h/1'/0]", "[d34db33]", "[d34db33f/2147483648]", "[d34db33f/<0;1>]", "]"];
const TIMELOCKS = [1, 16, 17, 127, 128, 255, 256, 32768, 65535, 4194305, 8388608, 499999999, 500000000, 2147483647];

/** These are the ways to make each type of miniscript. `#` and a letter stand for a fragment of that type. */
const FORMS = {
  B: "and_v(#V,#B) and_b(#B,#W) or_b(#B,#W) or_d(#B,#B) or_i(#B,#B) andor(#B,#B,#B) and_n(#B,#B) c:#K d:#V j:#B n:#B " +
    "t:#V l:#B u:#B thresh(1,#B) thresh(1,#B,#W) thresh(2,#B,#W) thresh(2,#B,#W,#W) thresh(3,#B,#W,#W,#W)",
  V: "v:#B v:#B v:#B and_v(#V,#V) or_c(#B,#V) or_i(#V,#V) andor(#B,#V,#V)",
  K: "and_v(#V,#K) or_i(#K,#K) andor(#B,#K,#K)",
  W: "a:#B s:#B",
};

export class RandomDescriptors {
  readonly #random: SeededRandom;

  constructor(seed: number) {
    this.#random = new SeededRandom(seed);
  }

  next(): string {
    const descriptor = this.#script("top");
    return this.#oneIn(8) ? this.#damaged(descriptor) : descriptor;
  }

  #oneIn(count: number): boolean {
    return this.#random.below(count) === 0;
  }

  #list(count: number, make: () => string): string {
    return Array.from({ length: count }, make).join();
  }

  #damaged(text: string): string {
    const tokens = text.match(/\w+|./g)!;
    const insertion = this.#random.pick(["", "", ..."(){},:/;<>[]01", this.#random.pick(tokens)]);
    return tokens.toSpliced(this.#random.below(tokens.length), this.#random.below(2), insertion).join("");
  }

  #path(): string {
    return this.#random.pick(this.#oneIn(60) ? ODD_PATHS : GOOD_PATHS);
  }

  #key(scope: string): string {
    const random = this.#random;
    if (this.#oneIn(scope === "tr" ? 8 : 200)) {
      const count = 1 + random.below(3);
      if (this.#oneIn(2)) return `musig(${this.#list(count, () => this.#key("musig"))})${this.#oneIn(6) ? "/0" : ""}`;
      const participant = () => random.pick(EXTENDED_KEYS) + random.pick(["", "", "", "/1", "/<6;7>"]);
      return `musig(${this.#list(count, participant)})${this.#path()}`;
    }
    const origin = this.#oneIn(5) ? random.pick(this.#oneIn(15) ? ORIGINS : ORIGINS.slice(0, 2)) : "";
    if (this.#oneIn(2)) return origin + random.pick(EXTENDED_KEYS) + this.#path();
    const point = random.pick(POINTS);
    if (this.#oneIn(scope === "tr" ? 2 : 100)) return origin + point.toHex().slice(2);
    if (this.#oneIn(200)) return random.pick(["02", "05", ""]) + random.bytes(32).toHex();
    return origin + point.toHex(!this.#oneIn(scope === "top" || scope === "sh" ? 4 : 100));
  }

  #multisig(scope: string, prefix: string): string {
    const count = this.#oneIn(8) ? 14 + this.#random.below(8) : 1 + this.#random.below(3);
    const threshold = this.#oneIn(30) ? this.#random.pick([0, count + 1]) : 1 + this.#random.below(count);
    const suffix = (scope === "tr") === this.#oneIn(40) ? "" : "_a";
    return `${prefix}multi${suffix}(${threshold},${this.#list(count, () => this.#key(scope))})`;
  }

  #leaf(scope: string): string {
    const random = this.#random;
    const keyed = () => `${random.pick(["pk", "pk", "pkh"])}(${this.#key(scope)})`;
    const timelock = () => this.#oneIn(40) ? random.pick([0, 2 ** 31]) : random.pick(TIMELOCKS);
    return random.pick([
      ...Array(7).fill(keyed),
      ...Array(3).fill(() => `${random.pick(["older", "after"])}(${timelock()})`),
      () => this.#multisig(scope, this.#oneIn(20) ? "sorted" : ""),
      () => `${random.pick(["sha256", "hash256"])}(${random.bytes(this.#oneIn(30) ? 20 : 32).toHex()})`,
      () => `${random.pick(["ripemd160", "hash160"])}(${random.bytes(20).toHex()})`,
      () => random.pick(["0", "1"]),
    ])();
  }

  #miniscript(scope: string, wanted: string, depth: number): string {
    const type = this.#oneIn(80) ? this.#random.pick([..."BVKW"]) : wanted;
    const isLeaf = depth <= 0 || this.#oneIn(5);
    if (isLeaf && type === "B") return this.#leaf(scope);
    if (isLeaf && type === "K") return `${this.#random.pick(["pk_k", "pk_h"])}(${this.#key(scope)})`;
    const form = isLeaf && type === "V" ? "v:#B" : this.#random.pick(FORMS[type].split(" "));
    return form.replace(/#(.)/g, (_, inner) => this.#miniscript(scope, inner, depth - 1))
      .replace(/:(?=[a-z]+:)/g, "");
  }

  #tapTree(): string {
    return this.#oneIn(4) ? `{${this.#tapTree()},${this.#tapTree()}}` : this.#script("tr");
  }

  #script(given: string): string {
    const random = this.#random;
    const scope = this.#oneIn(40) ? random.pick(["top", "sh", "wsh", "tr"]) : given;
    const ofKey = (names: string[]) => () => `${random.pick(names)}(${this.#key(scope)})`;
    const multisig = () => this.#multisig(scope, random.pick(["", "sorted"]));
    const miniscript = () => this.#miniscript(scope, "B", 1 + random.below(4));
    const wsh = () => `wsh(${this.#script("wsh")})`;
    if (scope === "sh") return random.pick([ofKey(["pk", "pkh", "wpkh"]), multisig, wsh])();
    if (scope !== "top") return this.#oneIn(8) ? multisig() : miniscript();
    const program = random.bytes(random.pick([1, 2, 20, 32, 40, 41]));
    const version = random.pick(["00", "51", "52", "60", "6a"]);
    return random.pick([
      ofKey(["pk", "pkh", "wpkh", "combo", "combo"]),
      () => `${random.pick(["tr", "rawtr"])}(${this.#key("tr")})`,
      () => `raw(${version}${Uint8Array.of(program.length, ...program).toHex()})`,
      ...Array(2).fill(() => `sh(${this.#script("sh")})`),
      ...Array(6).fill(wsh),
      ...Array(5).fill(() => `tr(${this.#key("tr")},${this.#tapTree()})`),
    ])();
  }
}
