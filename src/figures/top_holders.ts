export interface Holder {
  readonly address: string;
  readonly balance: number;
}

/** Orders holders by falling balance, and then bytewise by address. */
export function byRank(a: Holder, b: Holder): number {
  return b.balance - a.balance || (a.address < b.address ? -1 : Number(a.address > b.address));
}

/** Keeps the `size` largest balances, in a heap whose root ranks last. The caller must give each address once. */
export class TopHolders<HolderType extends Holder = Holder> {
  /** No smaller balance can rank. */
  minBalance: number;
  readonly #size: number;
  readonly #holders: HolderType[] = [];
  /** The balances are also kept side by side, since fetching each from its holder would miss the CPU's cache. */
  readonly #balances: number[] = [];

  constructor(size: number, minBalance = 1) {
    this.#size = size;
    this.minBalance = minBalance;
  }

  /** The holders are in no order. */
  get holders(): readonly HolderType[] {
    return this.#holders;
  }

  keep(holder: HolderType): void {
    if (holder.balance < this.minBalance) return;
    if (this.#holders.length < this.#size) this.#append(holder);
    else if (this.#ranksAfter(0, holder)) this.#replaceRoot(holder);
    if (this.#holders.length === this.#size) this.minBalance = this.#balances[0]!;
  }

  /** The richest holder comes first. */
  sorted(): HolderType[] {
    return this.#holders.toSorted(byRank);
  }

  #ranksAfter(at: number, holder: Holder, balance: number = holder.balance): boolean {
    const own = this.#balances[at]!;
    return own < balance || own === balance && byRank(this.#holders[at]!, holder) > 0;
  }

  #put(at: number, holder: HolderType, balance: number): void {
    this.#holders[at] = holder;
    this.#balances[at] = balance;
  }

  #append(holder: HolderType): void {
    let at = this.#holders.length;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (this.#ranksAfter(parent, holder)) break;
      this.#put(at, this.#holders[parent]!, this.#balances[parent]!);
      at = parent;
    }
    this.#put(at, holder, holder.balance);
  }

  #replaceRoot(holder: HolderType): void {
    const holders = this.#holders;
    const balances = this.#balances;
    let at = 0;
    for (let child = 1; child < holders.length; child = 2 * at + 1) {
      if (child + 1 < holders.length && this.#ranksAfter(child + 1, holders[child]!, balances[child])) child++;
      if (!this.#ranksAfter(child, holder)) break;
      this.#put(at, holders[child]!, balances[child]!);
      at = child;
    }
    this.#put(at, holder, holder.balance);
  }
}
