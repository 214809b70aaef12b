/** Works out the most that a miniscript can need when it runs, so that this can be compared with Bitcoin's limits. */

/** Gives the worst case over some ways to run a script. It is undefined if there is no such way. */
export type Execution = {
  /** The stack has this many more items at the start than at the end. */
  readonly consumed: number;
  /** The stack has this many more items at its highest than at the end. */
  readonly peak: number;
  /** Each key of an OP_CHECKMULTISIG that runs counts against the limit of opcodes. */
  readonly multisigKeys: number;
} | undefined;

export const NOTHING: Execution = { consumed: 0, peak: 0, multisigKeys: 0 };
export const PUSH: Execution = { consumed: -1, peak: 0, multisigKeys: 0 };
/** An opcode that takes two items and leaves one has the same effect as one that only takes an item. */
export const POP: Execution = { consumed: 1, peak: 1, multisigKeys: 0 };

function followedBy(first: Execution, second: Execution): Execution {
  return first && second && {
    consumed: first.consumed + second.consumed,
    peak: Math.max(first.peak + second.consumed, second.peak),
    multisigKeys: first.multisigKeys + second.multisigKeys,
  };
}

export function sequence(...parts: Execution[]): Execution {
  return parts.reduce(followedBy);
}

export function either(one: Execution, other: Execution): Execution {
  if (one === undefined || other === undefined) return one ?? other;
  return {
    consumed: Math.max(one.consumed, other.consumed),
    peak: Math.max(one.peak, other.peak),
    multisigKeys: Math.max(one.multisigKeys, other.multisigKeys),
  };
}

/** Returns the worst case for a `thresh` that has exactly `count` of its arguments satisfied. */
export function thresholdExecution(args: readonly { sat?: Execution; dissat?: Execution }[], count: number): Execution {
  // This holds the worst case so far for each number of satisfied arguments.
  const worst: Execution[] = [NOTHING];
  args.forEach(({ sat, dissat }, at) => {
    const addition = at === 0 ? NOTHING : POP;
    const ifSatisfied = followedBy(sat, addition);
    const ifNot = followedBy(dissat, addition);
    for (let satisfied = Math.min(count, at + 1); satisfied >= 0; satisfied--) {
      const withThis = satisfied === 0 ? undefined : followedBy(worst[satisfied - 1], ifSatisfied);
      worst[satisfied] = either(withThis, followedBy(worst[satisfied], ifNot));
    }
  });
  return sequence(worst[count], PUSH, POP);
}
