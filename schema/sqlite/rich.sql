-- Written by: deno task reference

-- The --top largest balances.
CREATE TABLE IF NOT EXISTS rich_list (
  rank integer NOT NULL,
  address text NOT NULL,
  balance_sat integer NOT NULL,
  utxo_count integer NOT NULL,
  first_seen text,
  snapshot_height integer NOT NULL,
  snapshot_time text NOT NULL,
  PRIMARY KEY (rank)
);

-- Addresses and their balance, by size. Empty buckets are left out.
CREATE TABLE IF NOT EXISTS rich_distribution (
  bucket integer NOT NULL,
  floor_sat integer NOT NULL,
  addresses integer NOT NULL,
  balance_sat integer NOT NULL,
  snapshot_height integer NOT NULL,
  snapshot_time text NOT NULL,
  PRIMARY KEY (bucket)
);

-- One row: the totals of the rich list's snapshot.
CREATE TABLE IF NOT EXISTS chain_stats (
  id integer NOT NULL,
  funded_addresses integer NOT NULL,
  supply_sat integer,
  raw_blocks_bytes integer,
  raw_height integer,
  snapshot_height integer NOT NULL,
  snapshot_time text NOT NULL,
  PRIMARY KEY (id)
);

-- Each snapshot's addresses and their balance, by size. Empty buckets are left out.
CREATE TABLE IF NOT EXISTS rich_run_bands (
  height integer NOT NULL,
  day text NOT NULL,
  bucket integer NOT NULL,
  floor_sat integer NOT NULL,
  addresses integer NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (height, bucket)
);

-- Each snapshot's coins by script type. Types with no coin are left out.
CREATE TABLE IF NOT EXISTS rich_run_scripts (
  height integer NOT NULL,
  day text NOT NULL,
  script_type text NOT NULL,
  coins integer NOT NULL,
  balance_sat integer NOT NULL,
  reused_sat integer,
  PRIMARY KEY (height, script_type)
);

-- Each snapshot's coins by whole days since their block's day. Ages with no coin are left out.
CREATE TABLE IF NOT EXISTS rich_run_ages (
  height integer NOT NULL,
  day text NOT NULL,
  min_age_days integer NOT NULL,
  coins integer NOT NULL,
  balance_sat integer NOT NULL,
  PRIMARY KEY (height, min_age_days)
);

-- The totals of each snapshot that was published. A later one of the same height replaces it.
CREATE TABLE IF NOT EXISTS rich_runs (
  height integer NOT NULL,
  day text NOT NULL,
  block_hash text NOT NULL,
  supply_sat integer NOT NULL,
  coins integer NOT NULL,
  funded_addresses integer NOT NULL,
  PRIMARY KEY (height)
);
