import assert from "node:assert/strict";
import { lookUpAddresses } from "../../src/queries/addresses/totals.ts";
import { openStoreReader } from "../../src/queries/store_reader.ts";
import { runIndex } from "../support/chain.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { ledgerOf, totalsOf } from "../support/ledger.ts";
import { emptyStore, postgresRelay, targetOf } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

fullTest("PostgreSQL answers a batch of lookups in one round trip, exactly, and still refuses lost rows", async () => {
  await using store = await emptyStore("postgres");
  const chain = new DatedChain().grow(30, 1);
  chain.add([{ inputs: [], outputs: [{ ...PAYEES.anchor(), value: 2e15 + 1 }] }]);
  // The same coins pass through one address until it has received over 2^53.
  for (let block = 0; block < 4; block++) {
    const inputs = [chain.chain.coins.pop()];
    const coinbase = { inputs: [], outputs: [{ ...PAYEES.other(), value: 1 }] };
    chain.add([coinbase, { inputs, outputs: [{ ...PAYEES.anchor(), value: 2e15 + 1 }] }]);
  }
  await using node = nodeOf(chain);
  await runIndex(store, node, { full: true, tipMargin: 2 });
  const ledger = ledgerOf(chain.blocks);
  assert.ok(totalsOf(ledger.get(PAYEES.anchor().address), 35).received_sat > 2n ** 53n);

  await using relay = postgresRelay(store.db);
  await using reader = openStoreReader(targetOf(relay.db), "regtest");
  const addresses = [...ledger.keys(), "un'used\\"];
  const slow = await lookUpAddresses(reader.index, addresses);
  let trips = 0;
  relay.loses = (request) => void (trips += Number(request !== ""));
  const quick = await lookUpAddresses(reader.index, addresses);
  assert.equal(trips, 1);
  assert.deepEqual(quick, slow);
  for (const totals of quick.totals) {
    assert.deepEqual(totals, { ...totals, ...totalsOf(ledger.get(totals.address) ?? [], 35) });
  }
  await store.sql("TRUNCATE address_stats");
  await assert.rejects(lookUpAddresses(reader.index, addresses), /address_stats lacks rows/);
});
