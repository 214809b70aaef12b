/** `deno task fuzz --cases N --seed N`. With neither, it runs the small sample that is part of the suite. */
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { DecodeError } from "../../mod.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { mutate } from "./mutate.ts";
import { TARGETS } from "./targets.ts";

const { cases, seed } = parseArgs({
  args: Deno.args,
  options: { cases: { type: "string", default: "50000" }, seed: { type: "string", default: "1" } },
}).values;
/** The largest fixed buffer is the snapshot decoder's. Anything larger was sized by its input. */
const ALLOCATION_MAX = 6_200_000;

function guardAllocations() {
  const guards = new DisposableStack();
  for (const name of ["Uint8Array", "Int32Array", "Uint32Array", "ArrayBuffer", "Array"]) {
    const original = globalThis[name];
    globalThis[name] = new Proxy(original, {
      construct(_, args) {
        assert.ok(!(typeof args[0] === "number" && args[0] > ALLOCATION_MAX), "An allocation is too large");
        return new original(...args);
      },
    });
    guards.defer(() => globalThis[name] = original);
  }
  return guards;
}

for (const { name, share, inputs, decode } of TARGETS) {
  Deno.test(`a mutated ${name} is decoded or gives a DecodeError`, () => {
    const random = new SeededRandom(Number(seed));
    for (const input of inputs) decode(input.bytes, input, random);
    using _guards = guardAllocations();
    const count = Math.round(Number(cases) * share / 100);
    let refused = 0;
    for (let index = 0; index < count; index++) {
      // Take the shortest of three inputs, so that most cases are quick but every input is still used.
      const input = [0, 1, 2].map(() => random.pick(inputs)).sort((a, b) => a.bytes.length - b.bytes.length)[0];
      const bytes = mutate(input.bytes, random);
      try {
        decode(bytes, input, random);
      } catch (cause) {
        if (cause instanceof DecodeError) refused++;
        else throw new Error(`Case ${index} of seed ${seed}: ${bytes.subarray(0, 2000).toHex()}`, { cause });
      }
    }
    assert.ok(refused > 0 && refused < count, `${refused} of ${count} refused: the cases miss the decoder`);
    if (Deno.args.length > 0) console.log(`${name}: ${count} cases, ${refused} refused`);
  });
}
