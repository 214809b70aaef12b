-- Written by: deno task reference

-- Each address's lifetime totals, through the block in address_index_meta.
CREATE TABLE IF NOT EXISTS address_stats (
  address text NOT NULL,
  received_sat integer NOT NULL,
  sent_sat integer NOT NULL,
  tx_count integer NOT NULL,
  first_height integer,
  last_height integer,
  last_spend_height integer,
  updated_at text,
  PRIMARY KEY (address)
) WITHOUT ROWID;

-- The 10,000 largest balances at the indexed block.
CREATE TABLE IF NOT EXISTS address_ranks (
  rank integer NOT NULL,
  address text NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (rank)
);

-- Addresses and their balance by size, at the indexed block. Empty buckets are left out.
CREATE TABLE IF NOT EXISTS address_bands (
  bucket integer NOT NULL,
  floor_sat integer NOT NULL,
  addresses integer NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (bucket)
);

-- Each block up to the indexed one.
CREATE TABLE IF NOT EXISTS chain_blocks (
  height integer NOT NULL,
  hash text NOT NULL,
  time text NOT NULL,
  median_time text NOT NULL,
  PRIMARY KEY (height)
);

ALTER TABLE chain_blocks ADD COLUMN version integer;

ALTER TABLE chain_blocks ADD COLUMN bits integer;

ALTER TABLE chain_blocks ADD COLUMN coinbase_script text;

ALTER TABLE chain_blocks ADD COLUMN coinbase_address text;

-- Up to 5,000 balances that come next after address_ranks.
CREATE TABLE IF NOT EXISTS address_ranks_spare (
  address text NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (address)
);

-- One row: the block that the ranks, bands, blocks and days hold for.
CREATE TABLE IF NOT EXISTS address_index_state (
  id integer NOT NULL,
  block_hash text NOT NULL,
  history text NOT NULL,
  time_lead integer NOT NULL,
  state text NOT NULL,
  PRIMARY KEY (id)
);

-- One row: the block that the index is complete through. With no row, there is no index yet.
CREATE TABLE IF NOT EXISTS address_index_meta (
  id integer NOT NULL DEFAULT 1,
  indexed_height integer NOT NULL,
  indexed_hash text,
  recent_hashes text NOT NULL,
  updated_at text NOT NULL,
  PRIMARY KEY (id),
  CHECK (id = 1)
);

-- The rows that each recent run of blocks changed, as they were before it. The key is its last block.
CREATE TABLE IF NOT EXISTS address_undo (
  block_hash text NOT NULL,
  height integer NOT NULL,
  before_images text NOT NULL,
  PRIMARY KEY (block_hash)
);

-- With history: some of one address's changes, packed. The height is that of the last of them.
CREATE TABLE IF NOT EXISTS address_changes (
  address text NOT NULL,
  height integer NOT NULL,
  changes text NOT NULL,
  PRIMARY KEY (address, height)
) WITHOUT ROWID;

-- Each day that has a block, by the UTC date of its median time. The genesis block is left out.
CREATE TABLE IF NOT EXISTS chain_days (
  day text NOT NULL,
  first_height integer NOT NULL,
  last_height integer NOT NULL,
  complete integer NOT NULL,
  blocks integer NOT NULL,
  transactions integer NOT NULL,
  bytes integer NOT NULL,
  fees_sat integer NOT NULL,
  active_addresses integer NOT NULL,
  new_addresses integer NOT NULL,
  supply_sat integer NOT NULL,
  coins integer NOT NULL,
  funded_addresses integer NOT NULL,
  PRIMARY KEY (day)
);

ALTER TABLE chain_days ADD COLUMN inputs integer;

ALTER TABLE chain_days ADD COLUMN outputs integer;

ALTER TABLE chain_days ADD COLUMN moved_sat integer;

ALTER TABLE chain_days ADD COLUMN subsidy_sat integer;

ALTER TABLE chain_days ADD COLUMN segwit_transactions integer;

ALTER TABLE chain_days ADD COLUMN weight integer;

ALTER TABLE chain_days ADD COLUMN op_return_outputs integer;

ALTER TABLE chain_days ADD COLUMN op_return_bytes integer;

ALTER TABLE chain_days ADD COLUMN coin_days_destroyed real;

ALTER TABLE chain_days ADD COLUMN satoshi_days_destroyed text;

ALTER TABLE chain_days ADD COLUMN work text;

ALTER TABLE chain_days ADD COLUMN mining_seconds integer;

ALTER TABLE chain_days ADD COLUMN difficulty real;

ALTER TABLE chain_days ADD COLUMN exposed_sat integer;

ALTER TABLE chain_days ADD COLUMN exposed_pubkey_sat integer;

ALTER TABLE chain_days ADD COLUMN exposed_multisig_sat integer;

ALTER TABLE chain_days ADD COLUMN exposed_taproot_sat integer;

ALTER TABLE chain_days ADD COLUMN exposed_reused_sat integer;

-- Addresses and their balance by size, at each day's end. Empty buckets are left out.
CREATE TABLE IF NOT EXISTS chain_day_bands (
  day text NOT NULL,
  bucket integer NOT NULL,
  floor_sat integer NOT NULL,
  addresses integer NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (day, bucket)
);

-- Unspent coins by script type, at each day's end. Types with no coin are left out.
CREATE TABLE IF NOT EXISTS chain_day_scripts (
  day text NOT NULL,
  script_type text NOT NULL,
  coins integer NOT NULL,
  balance_sat integer NOT NULL,
  reused_sat integer NOT NULL,
  PRIMARY KEY (day, script_type)
);

-- Unspent coins by whole days since their block's day, at each day's end. Ages with no coin are left out.
CREATE TABLE IF NOT EXISTS chain_day_ages (
  day text NOT NULL,
  min_age_days integer NOT NULL,
  coins integer NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (day, min_age_days)
);

-- The coins spent in each day, by whole days since their block's day. Ages with no coin are left out.
CREATE TABLE IF NOT EXISTS chain_day_spent_ages (
  day text NOT NULL,
  min_age_days integer NOT NULL,
  coins integer NOT NULL,
  spent_sat integer NOT NULL,
  PRIMARY KEY (day, min_age_days)
) WITHOUT ROWID;

-- Each day's transactions by their own fee rate, without coinbases. Empty bands are left out.
CREATE TABLE IF NOT EXISTS chain_day_fee_rates (
  day text NOT NULL,
  floor_sat_per_kvb integer NOT NULL,
  transactions integer NOT NULL,
  weight integer NOT NULL,
  fees_sat integer NOT NULL,
  PRIMARY KEY (day, floor_sat_per_kvb)
) WITHOUT ROWID;

-- The 1,000 largest balances at the end of each month that has a block, once a later month has one.
CREATE TABLE IF NOT EXISTS address_rank_months (
  month text NOT NULL,
  height integer NOT NULL,
  rank integer NOT NULL,
  address text NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (month, rank)
) WITHOUT ROWID;

-- The coins that each day made and that are unspent at the indexed block. Days with none are left out.
CREATE TABLE IF NOT EXISTS chain_day_cohorts (
  day text NOT NULL,
  coins integer NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (day)
);
