CREATE TABLE IF NOT EXISTS rich_list (
  rank integer PRIMARY KEY,
  address text NOT NULL,
  balance_sat integer NOT NULL,
  utxo_count integer NOT NULL,
  first_seen text, -- of the oldest coin that it still holds, in UTC
  snapshot_height integer NOT NULL,
  snapshot_time text NOT NULL
);

CREATE TABLE IF NOT EXISTS rich_distribution (
  bucket integer PRIMARY KEY,
  floor_sat integer NOT NULL,
  addresses integer NOT NULL,
  balance_sat integer NOT NULL,
  snapshot_height integer NOT NULL,
  snapshot_time text NOT NULL
);

CREATE TABLE IF NOT EXISTS chain_stats (
  id integer PRIMARY KEY,
  funded_addresses integer NOT NULL,
  supply_sat integer,
  raw_blocks_bytes integer,
  raw_height integer,
  snapshot_height integer NOT NULL,
  snapshot_time text NOT NULL
);
