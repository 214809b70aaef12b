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

/** A build puts about this many changes in a row. A follower at the tip puts one. */
const CHANGES_PER_ROW = 25;
const ROWS_PER_READ_MAX = 5000;

function impliedBy(record: AddressRecord, totals: AddressRow): UnpackedRow {
  const changes = impliedChanges(record, totals);
  if (changes === undefined) throw changesLostError();
  return { before: record.unused(totals.address), changes };
}

/** Returns, for each address, its last few changes up to `height` and its totals before those changes. */
async function lastChangesAt(view: IndexView, all: readonly AddressRow[], height: number): Promise<UnpackedRow[]> {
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
    let unpacked = row === undefined ? impliedBy(record, totals) : unpackRow(record, row, totals.first_height!);
    if ((unpacked.before.last_height ?? -1) > height) unpacked = impliedBy(record, unpacked.before);
    return { before: unpacked.before, changes: unpacked.changes.filter((change) => change.height <= height) };
  });
}

function totalsAfter(record: AddressRecord, { before, changes }: UnpackedRow): AddressRow {
  return withChanges(record, before, changes);
}

/** Returns what these addresses' totals were at `height`. */
export async function totalsAt(view: IndexView, all: readonly AddressRow[], height: number): Promise<AddressRow[]> {
  return (await lastChangesAt(view, all, height)).map((unpacked) => totalsAfter(view.record, unpacked));
}

/** Unpacks a row of changes, and throws unless they lead to the totals `after`. */
function unpackChecked(record: AddressRecord, row: ChangesRow, after: AddressRow): UnpackedRow {
  const unpacked = unpackRow(record, row, after.first_height!);
  if (record.differenceOf(totalsAfter(record, unpacked), after) !== undefined) throw changesLostError();
  return unpacked;
}

export interface ChangeWithBalance extends Change {
  /** This is the balance after the change. */
  readonly balance: bigint;
}

/** Reads an address's last `limit` changes up to `height`, newest first. */
export async function newestChanges(
  view: IndexView,
  totals: AddressRow,
  { height, limit }: { height: number; limit: number },
): Promise<ChangeWithBalance[]> {
  const { record } = view;
  const [first] = await lastChangesAt(view, [totals], height);
  const found: ChangeWithBalance[] = [];
  let rest = totalsAfter(record, first!);
  let balance = rest.received_sat - rest.sent_sat;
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
    for (const row of rows) if (found.length < limit) add(unpackChecked(record, row, rest));
  }
  if (found.length < limit) add(impliedBy(record, rest));
  return found.slice(0, limit);
}

/** Yields all of an address's changes, in no order. `rows` must be all of the address's rows, oldest first. */
export function* allChanges(record: AddressRecord, totals: AddressRow, rows: readonly ChangesRow[]): Generator<Change> {
  let rest = totals;
  for (const row of rows.toReversed()) {
    const { before, changes } = unpackChecked(record, row, rest);
    yield* changes;
    rest = before;
  }
  yield* impliedBy(record, rest).changes;
}

/** Reads all of each address's rows of changes, oldest first. */
export async function changeRowsByAddress(
  view: IndexView,
  all: readonly AddressRow[],
): Promise<Map<string, ChangesRow[]>> {
  const withRows = all.filter((totals) => impliedChanges(view.record, totals) === undefined);
  const addresses = withRows.map(({ address }) => address);
  if (addresses.length === 0) return new Map();
  const rows = await view.tables.select(ADDRESS_CHANGES, { where: [["address", "in", addresses]] });
  return Map.groupBy(rows, ({ address }) => address);
}
