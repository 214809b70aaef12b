import assert from "node:assert/strict";
import { findOtherResults, recordStore } from "../../src/app/other_stores.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { targetOf } from "../../tasks/support/store_target.ts";
import { scratch } from "../support/fixtures.ts";

Deno.test("a reader is given the flags for the store that a job last used, without its password", () => {
  using folder = scratch();
  const networkFolder = folder.path;
  const target = { ...targetOf("postgres://me:hunter2@db.example/coins"), schema: "trial" };
  recordStore({ networkFolder, target }, "crawl");
  recordStore({ networkFolder, target }, "index");
  folder.write("rich-list.store", "damaged");
  const places = { dataFolder: folder.path, dataFolderIsDefault: false, network: NETWORKS.regtest, networkFolder };

  const [other, ...rest] = findOtherResults({ ...places, target: targetOf("sqlite:/elsewhere") });
  assert.equal(other.cause, "The results of crawl and index went to another store");
  assert.equal(other.remedy, "To read it, add --db postgres://me@db.example:5432/coins --db-schema trial");
  assert.deepEqual(rest, []);
  assert.deepEqual(findOtherResults({ ...places, target }), []);
  assert.doesNotMatch(Deno.readTextFileSync(folder.at("crawl.store")), /hunter2/);
});
