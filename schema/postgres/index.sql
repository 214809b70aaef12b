CREATE TABLE IF NOT EXISTS address_stats (
  address text COLLATE "C" PRIMARY KEY,
  received_sat bigint NOT NULL,
  sent_sat bigint NOT NULL,
  tx_count integer NOT NULL,
  first_height integer,
  last_height integer,
  last_spend_height integer,
  updated_at timestamptz
);

-- The block that address_stats is complete through. With no row here, there is no index yet.
CREATE TABLE IF NOT EXISTS address_index_meta (
  id integer PRIMARY KEY DEFAULT 1 CHECK (id = 1),
  indexed_height integer NOT NULL,
  indexed_hash text,
  recent_hashes jsonb NOT NULL,
  updated_at timestamptz NOT NULL
);

-- The rows that each recent block changed, as they were before it: a line for each.
CREATE TABLE IF NOT EXISTS address_undo (
  block_hash text PRIMARY KEY,
  height integer NOT NULL,
  before_images text NOT NULL
);
