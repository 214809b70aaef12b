-- Written by: deno task reference

-- Each address's lifetime totals, through the block in address_index_meta.
CREATE TABLE IF NOT EXISTS address_stats (
  address text COLLATE "C" NOT NULL,
  received_sat bigint NOT NULL,
  sent_sat bigint NOT NULL,
  tx_count integer NOT NULL,
  first_height integer,
  last_height integer,
  last_spend_height integer,
  updated_at timestamptz,
  PRIMARY KEY (address)
);

-- The 10,000 largest balances at the indexed block.
CREATE TABLE IF NOT EXISTS address_ranks (
  rank integer NOT NULL,
  address text NOT NULL,
  balance_sat bigint NOT NULL,
  PRIMARY KEY (rank)
);

-- Addresses and their balance by size, at the indexed block. Empty buckets are left out.
CREATE TABLE IF NOT EXISTS address_bands (
  bucket integer NOT NULL,
  floor_sat bigint NOT NULL,
  addresses bigint NOT NULL,
  balance_sat bigint NOT NULL,
  PRIMARY KEY (bucket)
);

-- Each block up to the indexed one.
CREATE TABLE IF NOT EXISTS chain_blocks (
  height integer NOT NULL,
  hash text NOT NULL,
  time timestamptz NOT NULL,
  median_time timestamptz NOT NULL,
  PRIMARY KEY (height)
);

ALTER TABLE chain_blocks ADD COLUMN IF NOT EXISTS version integer;

ALTER TABLE chain_blocks ADD COLUMN IF NOT EXISTS bits bigint;

ALTER TABLE chain_blocks ADD COLUMN IF NOT EXISTS coinbase_script text;

ALTER TABLE chain_blocks ADD COLUMN IF NOT EXISTS coinbase_address text;

-- Up to 5,000 balances that come next after address_ranks.
CREATE TABLE IF NOT EXISTS address_ranks_spare (
  address text COLLATE "C" NOT NULL,
  balance_sat bigint NOT NULL,
  PRIMARY KEY (address)
);

-- One row: the block that the ranks, bands, blocks and days hold for.
CREATE TABLE IF NOT EXISTS address_index_state (
  id integer NOT NULL,
  block_hash text NOT NULL,
  history text NOT NULL,
  time_lead bigint NOT NULL,
  state text NOT NULL,
  PRIMARY KEY (id)
);

-- One row: the block that the index is complete through. With no row, there is no index yet.
CREATE TABLE IF NOT EXISTS address_index_meta (
  id integer NOT NULL DEFAULT 1,
  indexed_height integer NOT NULL,
  indexed_hash text,
  recent_hashes jsonb NOT NULL,
  updated_at timestamptz NOT NULL,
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
  address text COLLATE "C" NOT NULL,
  height integer NOT NULL,
  changes text NOT NULL,
  PRIMARY KEY (address, height)
);

-- Each day that has a block, by the UTC date of its median time. The genesis block is left out.
CREATE TABLE IF NOT EXISTS chain_days (
  day date NOT NULL,
  first_height integer NOT NULL,
  last_height integer NOT NULL,
  complete boolean NOT NULL,
  blocks integer NOT NULL,
  transactions bigint NOT NULL,
  bytes bigint NOT NULL,
  fees_sat bigint NOT NULL,
  active_addresses bigint NOT NULL,
  new_addresses bigint NOT NULL,
  supply_sat bigint NOT NULL,
  coins bigint NOT NULL,
  funded_addresses bigint NOT NULL,
  PRIMARY KEY (day)
);

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS inputs bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS outputs bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS moved_sat bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS subsidy_sat bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS segwit_transactions bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS weight bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS op_return_outputs bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS op_return_bytes bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS coin_days_destroyed double precision;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS satoshi_days_destroyed numeric;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS work numeric;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS mining_seconds bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS difficulty double precision;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS exposed_sat bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS exposed_pubkey_sat bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS exposed_multisig_sat bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS exposed_taproot_sat bigint;

ALTER TABLE chain_days ADD COLUMN IF NOT EXISTS exposed_reused_sat bigint;

-- Addresses and their balance by size, at each day's end. Empty buckets are left out.
CREATE TABLE IF NOT EXISTS chain_day_bands (
  day date NOT NULL,
  bucket integer NOT NULL,
  floor_sat bigint NOT NULL,
  addresses bigint NOT NULL,
  balance_sat bigint NOT NULL,
  PRIMARY KEY (day, bucket)
);

-- Unspent coins by script type, at each day's end. Types with no coin are left out.
CREATE TABLE IF NOT EXISTS chain_day_scripts (
  day date NOT NULL,
  script_type text COLLATE "C" NOT NULL,
  coins bigint NOT NULL,
  balance_sat bigint NOT NULL,
  reused_sat bigint NOT NULL,
  PRIMARY KEY (day, script_type)
);

-- Unspent coins by whole days since their block's day, at each day's end. Ages with no coin are left out.
CREATE TABLE IF NOT EXISTS chain_day_ages (
  day date NOT NULL,
  min_age_days integer NOT NULL,
  coins bigint NOT NULL,
  balance_sat bigint NOT NULL,
  PRIMARY KEY (day, min_age_days)
);

-- The coins spent in each day, by whole days since their block's day. Ages with no coin are left out.
CREATE TABLE IF NOT EXISTS chain_day_spent_ages (
  day date NOT NULL,
  min_age_days integer NOT NULL,
  coins bigint NOT NULL,
  spent_sat bigint NOT NULL,
  PRIMARY KEY (day, min_age_days)
);

-- Each day's transactions by their own fee rate, without coinbases. Empty bands are left out.
CREATE TABLE IF NOT EXISTS chain_day_fee_rates (
  day date NOT NULL,
  floor_sat_per_kvb integer NOT NULL,
  transactions bigint NOT NULL,
  weight bigint NOT NULL,
  fees_sat bigint NOT NULL,
  PRIMARY KEY (day, floor_sat_per_kvb)
);

-- The 1,000 largest balances at the end of each month that has a block, once a later month has one.
CREATE TABLE IF NOT EXISTS address_rank_months (
  month date NOT NULL,
  height integer NOT NULL,
  rank integer NOT NULL,
  address text NOT NULL,
  balance_sat bigint NOT NULL,
  PRIMARY KEY (month, rank)
);

-- The coins that each day made and that are unspent at the indexed block. Days with none are left out.
CREATE TABLE IF NOT EXISTS chain_day_cohorts (
  day date NOT NULL,
  coins bigint NOT NULL,
  balance_sat bigint NOT NULL,
  PRIMARY KEY (day)
);
