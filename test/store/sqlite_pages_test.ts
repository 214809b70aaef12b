/** SQLite itself judges the pages that a build writes. */
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { TOTALS_AT } from "../../src/figures/addresses/record.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { createTableSql } from "../../src/store/sql/ddl.ts";
import { BTreeBuilder } from "../../src/store/sqlite/btree.ts";
import { leafCells } from "../../src/store/sqlite/cells.ts";
import { PageFile } from "../../src/store/sqlite/page_file.ts";
import { ADDRESS_STATS } from "../../src/tables/address_index.ts";
import { scratch } from "../support/fixtures.ts";
import { fullTest } from "../support/suite.ts";

const TIME = "2026-01-02T03:04:05.678Z";
/** Both sides of every size that SQLite stores an integer in. */
const EDGES = [
  0n,
  1n,
  2n,
  ...[7n, 8n, 15n, 16n, 23n, 24n, 31n, 32n, 47n, 48n, 53n, 63n].flatMap((bits) => [
    2n ** bits - 1n,
    2n ** bits,
  ]),
].slice(0, -1);

function randomRows(count: number, random: SeededRandom, keyLength = () => 14 + random.below(77)) {
  const int = () => random.pick(EDGES.filter((edge) => edge < 2n ** 31n));
  const height = () => random.below(4) === 0 ? null : int();
  return Array.from({ length: count }, (_, row) => [
    String(row).padStart(8, "0").padEnd(keyLength(), "q"),
    random.pick(EDGES),
    random.pick(EDGES),
    int() || 1n,
    height(),
    height(),
    height(),
    TIME,
  ]);
}

function batchOf(rows) {
  const wide = (value) => [Number(BigInt.asIntN(32, value)), Number(value >> 32n)];
  let end = 0;
  const records = {
    text: new TextEncoder().encode(rows.map(([key]) => key).join("") + "   "),
    textEnds: Uint32Array.from(rows, ([key]) => end += key.length),
    words: Int32Array.from(
      rows.flatMap((row) => [...wide(row[1]), ...wide(row[2]), ...row.slice(3, 7).map((value) => Number(value ?? -1))]),
    ),
    width: 8,
  };
  return { table: ADDRESS_STATS, records, offsets: TOTALS_AT };
}

function createFile(path: string, fillerBytes = 0) {
  using database = new DatabaseSync(path);
  database.exec(`PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; CREATE TABLE filler (bytes);
    INSERT INTO filler VALUES (zeroblob(${fillerBytes / 2})), (zeroblob(${fillerBytes / 2}));
    ${createTableSql("sqlite", ADDRESS_STATS, "address_stats")}`);
  return database.prepare(
    "SELECT rootpage, page_count FROM sqlite_schema, pragma_page_count WHERE name = 'address_stats'",
  )
    .get();
}

/** Adds the rows in batches of any size. After each the load is interrupted, with some further pages written in vain. */
async function writePages(path: string, { rootpage, page_count }, rows, random: SeededRandom) {
  let saved = { pageCount: page_count, openCells: [] };
  for (let start = 0; start < rows.length;) {
    await using pages = new PageFile(path, saved.pageCount);
    const builder = new BTreeBuilder(pages, saved.openCells);
    const cells = leafCells(batchOf(rows.slice(start, start += 1 + random.below(rows.length))), { time: TIME });
    builder.add(cells);
    saved = { pageCount: pages.pageCount, openCells: builder.save() };
    builder.add(cells);
    await pages.flush();
  }
  await using pages = new PageFile(path, saved.pageCount);
  await pages.replacePage(rootpage, new BTreeBuilder(pages, saved.openCells).finish());
  await pages.writePageCount();
}

function assertHolds(path: string, rows) {
  using database = new DatabaseSync(path, { readBigInts: true, returnArrays: true });
  database.exec("PRAGMA synchronous = OFF; PRAGMA cell_size_check = ON");
  assert.deepEqual(database.prepare("PRAGMA integrity_check").all(), [["ok"]], `${rows.length} rows`);
  assert.deepEqual(database.prepare("SELECT * FROM address_stats").all(), rows);
  const lookup = database.prepare("SELECT * FROM address_stats WHERE address = ?");
  for (const row of rows.slice(-60)) assert.deepEqual(lookup.get(row[0]), row);
  database.exec(`INSERT INTO address_stats SELECT address || 'x', 1, 1, 1, 1, 1, 1, NULL FROM address_stats;
    DELETE FROM address_stats WHERE tx_count <> 1`);
  assert.deepEqual(database.prepare("PRAGMA integrity_check(address_stats)").all(), [["ok"]]);
}

async function checkCounts(counts: number[], keyLength = undefined) {
  using folder = scratch();
  const random = new SeededRandom(1);
  const empty = createFile(folder.at("empty"));
  for (const count of counts) {
    Deno.copyFileSync(folder.at("empty"), folder.at("filled"));
    const rows = randomRows(count, random, keyLength);
    await writePages(folder.at("filled"), empty, rows, random);
    assertHolds(folder.at("filled"), rows);
  }
}

fullTest("written pages are sound for every count of rows, up to a tree of three levels", async () => {
  // With keys this long a page holds some 25 rows, so the third level begins before row 750.
  await checkCounts(Array.from({ length: 750 }, (_, count) => count), () => 90);
});

Deno.test("written pages are sound for keys of every length, in a tree of four levels", async () => {
  await checkCounts([1, 100, 2000, 50_000]);
});

fullTest("written pages skip the one that SQLite keeps for locks at 1 GiB", async () => {
  using folder = scratch();
  const [path, random] = [folder.at("large"), new SeededRandom(2)];
  const before = createFile(path, 2 ** 30 - 1.2e6), rows = randomRows(5000, random);
  assert.ok(Deno.statSync(path).size < 2 ** 30);
  await writePages(path, before, rows, random);
  assert.ok(Deno.statSync(path).size > 2 ** 30 + 8192);
  assertHolds(path, rows);
});
