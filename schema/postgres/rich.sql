CREATE TABLE IF NOT EXISTS rich_list (
  rank integer PRIMARY KEY,
  address text NOT NULL,
  balance_sat bigint NOT NULL,
  utxo_count integer NOT NULL,
  first_seen date, -- of the oldest coin that it still holds, in UTC
  snapshot_height integer NOT NULL,
  snapshot_time timestamptz NOT NULL
);

CREATE TABLE IF NOT EXISTS rich_distribution (
  bucket integer PRIMARY KEY,
  floor_sat bigint NOT NULL,
  addresses bigint NOT NULL,
  balance_sat bigint NOT NULL,
  snapshot_height integer NOT NULL,
  snapshot_time timestamptz NOT NULL
);

CREATE TABLE IF NOT EXISTS chain_stats (
  id integer PRIMARY KEY,
  funded_addresses bigint NOT NULL,
  supply_sat bigint,
  raw_blocks_bytes bigint,
  raw_height integer,
  snapshot_height integer NOT NULL,
  snapshot_time timestamptz NOT NULL
);
