/** Reads addresses' changes. Each row is checked against the one after it, so that a lost one gives an error. */
import { type UnpackedRow, unpackRow } from "../../figures/addresses/change_packing.ts";
import {
  ADDRESS_CHANGES,
  type Change,
  changesLostError,
  type ChangesRow,
  impliedChanges,
  withChanges,
} from "../../figures/addresses/changes.ts";
import { AddressRecord } from "../../figures/addresses/record.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { IndexView } from "../index/reader.ts";

/** About how many changes a build puts in a row. A follower at the tip puts one. */
const CHANGES_PER_ROW = 25;
const ROWS_PER_READ_MAX = 5000;

function impliedBy(record: AddressRecord, totals: AddressRow): UnpackedRow {
  const changes = impliedChanges(record, totals);
  if (changes === undefined) throw changesLostError();
  return { before: record.unused(totals.address), changes };
}

/** For each address, its last few changes up to `height`, and its totals before those. */
async function partsAt(view: IndexView, all: readonly AddressRow[], height: number): Promise<UnpackedRow[]> {
  const { record } = view;
  const spanning = all.filter((totals) =>
    totals.first_height! <= height && totals.last_height! > height && impliedChanges(record, totals) === undefined
  );
  const rows = spanning.length === 0 ? [] : await view.tables.select(ADDRESS_CHANGES, {
    firstOfEach: spanning.map(({ address }) => address),
    where: [["height", ">", height]],
  });
  const byAddress = new Map(rows.map((row) => [row.address, row]));
  return all.map((totals) => {
    if ((totals.last_height ?? -1) <= height) return { before: totals, changes: [] };
    if (totals.first_height! > height) return { before: record.unused(totals.address), changes: [] };
    const row = byAddress.get(totals.address);
    let part = row === undefined ? impliedBy(record, totals) : unpackRow(record, row, totals.first_height!);
    if ((part.before.last_height ?? -1) > height) part = impliedBy(record, part.before);
    return { before: part.before, changes: part.changes.filter((change) => change.height <= height) };
  });
}

function totalsAfter(record: AddressRecord, { before, changes }: UnpackedRow): AddressRow {
  return withChanges(record, before, changes);
}

/** What these totals were at `height`. */
export async function totalsAt(view: IndexView, all: readonly AddressRow[], height: number): Promise<AddressRow[]> {
  return (await partsAt(view, all, height)).map((part) => totalsAfter(view.record, part));
}

/** The row's changes, which must end in the totals `after`. */
function checkedPart(record: AddressRecord, row: ChangesRow, after: AddressRow): UnpackedRow {
  const part = unpackRow(record, row, after.first_height!);
  if (record.differenceOf(totalsAfter(record, part), after) !== undefined) throw changesLostError();
  return part;
}

export interface ChangeWithBalance extends Change {
  /** After it. */
  readonly balance: bigint;
}

/** An address's last `limit` changes up to `height`, newest first. */
export async function newestChanges(
  view: IndexView,
  totals: AddressRow,
  { height, limit }: { height: number; limit: number },
): Promise<ChangeWithBalance[]> {
  const { record } = view;
  const [first] = await partsAt(view, [totals], height), found: ChangeWithBalance[] = [];
  let rest = totalsAfter(record, first!), balance = rest.received_sat - rest.sent_sat;
  const add = ({ before, changes }: UnpackedRow): void => {
    for (const { height, received, sent, txCount } of changes.toReversed()) {
      found.push({ height, received, sent, txCount, balance });
      balance -= received - sent;
    }
    rest = before;
  };
  add(first!);
  for (let perRow = CHANGES_PER_ROW; found.length < limit && impliedChanges(record, rest) === undefined; perRow = 1) {
    const rows = await view.tables.select(ADDRESS_CHANGES, {
      where: [["address", "=", totals.address], ["height", "<=", rest.last_height!]],
      last: true,
      limit: Math.min(ROWS_PER_READ_MAX, Math.ceil((limit - found.length) / perRow)),
    });
    if (rows.length === 0) throw changesLostError();
    for (const row of rows) if (found.length < limit) add(checkedPart(record, row, rest));
  }
  if (found.length < limit) add(impliedBy(record, rest));
  return found.slice(0, limit);
}

/** All of an address's changes, in no order. `rows` are all of its own, oldest first. */
export function* allChanges(record: AddressRecord, totals: AddressRow, rows: readonly ChangesRow[]): Generator<Change> {
  let rest = totals;
  for (const row of rows.toReversed()) {
    const { before, changes } = checkedPart(record, row, rest);
    yield* changes;
    rest = before;
  }
  yield* impliedBy(record, rest).changes;
}

/** By address, all of its rows, oldest first. */
export async function rowsOfEach(view: IndexView, all: readonly AddressRow[]): Promise<Map<string, ChangesRow[]>> {
  const addresses = all.filter((totals) => impliedChanges(view.record, totals) === undefined).map(({ address }) =>
    address
  );
  if (addresses.length === 0) return new Map();
  const rows = await view.tables.select(ADDRESS_CHANGES, { where: [["address", "in", addresses]] });
  return Map.groupBy(rows, ({ address }) => address);
}
