-- Written by: deno task reference

-- Written last: the row with the highest sequence says which build is shown, and through which batch.
CREATE TABLE IF NOT EXISTS address_index_commits (
  id Int32,
  sequence UInt64,
  build String,
  indexed_height Int32,
  indexed_hash String,
  recent_hashes String,
  heights_exact Bool,
  updated_at DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Written first: each run of blocks applied or undone, whole. Of two batches with one sequence, the server keeps the first.
CREATE TABLE IF NOT EXISTS address_index_batches (
  sequence UInt64,
  build String,
  block_hash String,
  height Int32,
  before_images Nullable(String),
  step String
) ENGINE = MergeTree PARTITION BY intDiv(sequence, 100) ORDER BY (sequence)
SETTINGS non_replicated_deduplication_window = 1000, index_granularity = 1, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS address_stats_rows (
  build LowCardinality(String),
  address String,
  sequence UInt64,
  is_deleted Bool,
  is_received_sat Int64,
  is_sent_sat Int64,
  is_tx_count Int32,
  is_first_height Nullable(Int32),
  is_last_height Nullable(Int32),
  is_last_spend_height Nullable(Int32),
  is_updated_at DateTime64(3, 'UTC'),
  was_deleted Bool,
  was_received_sat Int64,
  was_sent_sat Int64,
  was_tx_count Int32,
  was_first_height Nullable(Int32),
  was_last_height Nullable(Int32),
  was_last_spend_height Nullable(Int32),
  was_updated_at DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, address)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS address_ranks_rows (
  build LowCardinality(String),
  rank Int32,
  sequence UInt64,
  is_deleted Bool,
  is_address String,
  is_balance_sat Int64,
  was_deleted Bool,
  was_address String,
  was_balance_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, rank)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS address_bands_rows (
  build LowCardinality(String),
  bucket Int32,
  sequence UInt64,
  is_deleted Bool,
  is_floor_sat Int64,
  is_addresses Int64,
  is_balance_sat Int64,
  was_deleted Bool,
  was_floor_sat Int64,
  was_addresses Int64,
  was_balance_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, bucket)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS chain_blocks_rows (
  build LowCardinality(String),
  height Int32,
  sequence UInt64,
  is_deleted Bool,
  is_hash String,
  is_time DateTime64(3, 'UTC'),
  is_median_time DateTime64(3, 'UTC'),
  was_deleted Bool,
  was_hash String,
  was_time DateTime64(3, 'UTC'),
  was_median_time DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, height)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS address_ranks_spare_rows (
  build LowCardinality(String),
  address String,
  sequence UInt64,
  is_deleted Bool,
  is_balance_sat Int64,
  was_deleted Bool,
  was_balance_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, address)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS address_index_state_rows (
  build LowCardinality(String),
  id Int32,
  sequence UInt64,
  is_deleted Bool,
  is_block_hash String,
  is_history String,
  is_time_lead Int64,
  is_state String,
  was_deleted Bool,
  was_block_hash String,
  was_history String,
  was_time_lead Int64,
  was_state String
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, id)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS address_changes_rows (
  build LowCardinality(String),
  address String,
  height Int32,
  sequence UInt64,
  is_deleted Bool,
  is_changes String,
  was_deleted Bool,
  was_changes String
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, address, height)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS chain_days_rows (
  build LowCardinality(String),
  day Date,
  sequence UInt64,
  is_deleted Bool,
  is_first_height Int32,
  is_last_height Int32,
  is_complete Bool,
  is_blocks Int32,
  is_transactions Int64,
  is_bytes Int64,
  is_fees_sat Int64,
  is_active_addresses Int64,
  is_new_addresses Int64,
  is_supply_sat Int64,
  is_coins Int64,
  is_funded_addresses Int64,
  was_deleted Bool,
  was_first_height Int32,
  was_last_height Int32,
  was_complete Bool,
  was_blocks Int32,
  was_transactions Int64,
  was_bytes Int64,
  was_fees_sat Int64,
  was_active_addresses Int64,
  was_new_addresses Int64,
  was_supply_sat Int64,
  was_coins Int64,
  was_funded_addresses Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, day)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS chain_day_bands_rows (
  build LowCardinality(String),
  day Date,
  bucket Int32,
  sequence UInt64,
  is_deleted Bool,
  is_floor_sat Int64,
  is_addresses Int64,
  is_balance_sat Int64,
  was_deleted Bool,
  was_floor_sat Int64,
  was_addresses Int64,
  was_balance_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, day, bucket)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS chain_day_scripts_rows (
  build LowCardinality(String),
  day Date,
  script_type String,
  sequence UInt64,
  is_deleted Bool,
  is_coins Int64,
  is_balance_sat Int64,
  is_reused_sat Int64,
  was_deleted Bool,
  was_coins Int64,
  was_balance_sat Int64,
  was_reused_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, day, script_type)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS chain_day_ages_rows (
  build LowCardinality(String),
  day Date,
  min_age_days Int32,
  sequence UInt64,
  is_deleted Bool,
  is_coins Int64,
  is_balance_sat Int64,
  was_deleted Bool,
  was_coins Int64,
  was_balance_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, day, min_age_days)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS chain_day_cohorts_rows (
  build LowCardinality(String),
  day Date,
  sequence UInt64,
  is_deleted Bool,
  is_coins Int64,
  is_balance_sat Int64,
  was_deleted Bool,
  was_coins Int64,
  was_balance_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, day)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE VIEW IF NOT EXISTS address_index_meta AS
SELECT id, indexed_height, indexed_hash, recent_hashes, updated_at FROM address_index_commits FINAL;

CREATE VIEW IF NOT EXISTS address_stats AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  address,
  if(sequence <= shown.2, is_received_sat, was_received_sat) AS received_sat,
  if(sequence <= shown.2, is_sent_sat, was_sent_sat) AS sent_sat,
  if(sequence <= shown.2, is_tx_count, was_tx_count) AS tx_count,
  if(sequence <= shown.2, is_first_height, was_first_height) AS first_height,
  if(sequence <= shown.2, is_last_height, was_last_height) AS last_height,
  if(sequence <= shown.2, is_last_spend_height, was_last_spend_height) AS last_spend_height,
  if(sequence <= shown.2, is_updated_at, was_updated_at) AS updated_at
FROM address_stats_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS address_ranks AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  rank,
  if(sequence <= shown.2, is_address, was_address) AS address,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat
FROM address_ranks_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS address_bands AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  bucket,
  if(sequence <= shown.2, is_floor_sat, was_floor_sat) AS floor_sat,
  if(sequence <= shown.2, is_addresses, was_addresses) AS addresses,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat
FROM address_bands_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS chain_blocks AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  height,
  if(sequence <= shown.2, is_hash, was_hash) AS hash,
  if(sequence <= shown.2, is_time, was_time) AS time,
  if(sequence <= shown.2, is_median_time, was_median_time) AS median_time
FROM chain_blocks_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS address_ranks_spare AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  address,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat
FROM address_ranks_spare_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS address_index_state AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  id,
  if(sequence <= shown.2, is_block_hash, was_block_hash) AS block_hash,
  if(sequence <= shown.2, is_history, was_history) AS history,
  if(sequence <= shown.2, is_time_lead, was_time_lead) AS time_lead,
  if(sequence <= shown.2, is_state, was_state) AS state
FROM address_index_state_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS address_changes AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  address,
  height,
  if(sequence <= shown.2, is_changes, was_changes) AS changes
FROM address_changes_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS chain_days AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  day,
  if(sequence <= shown.2, is_first_height, was_first_height) AS first_height,
  if(sequence <= shown.2, is_last_height, was_last_height) AS last_height,
  if(sequence <= shown.2, is_complete, was_complete) AS complete,
  if(sequence <= shown.2, is_blocks, was_blocks) AS blocks,
  if(sequence <= shown.2, is_transactions, was_transactions) AS transactions,
  if(sequence <= shown.2, is_bytes, was_bytes) AS bytes,
  if(sequence <= shown.2, is_fees_sat, was_fees_sat) AS fees_sat,
  if(sequence <= shown.2, is_active_addresses, was_active_addresses) AS active_addresses,
  if(sequence <= shown.2, is_new_addresses, was_new_addresses) AS new_addresses,
  if(sequence <= shown.2, is_supply_sat, was_supply_sat) AS supply_sat,
  if(sequence <= shown.2, is_coins, was_coins) AS coins,
  if(sequence <= shown.2, is_funded_addresses, was_funded_addresses) AS funded_addresses
FROM chain_days_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS chain_day_bands AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  day,
  bucket,
  if(sequence <= shown.2, is_floor_sat, was_floor_sat) AS floor_sat,
  if(sequence <= shown.2, is_addresses, was_addresses) AS addresses,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat
FROM chain_day_bands_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS chain_day_scripts AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  day,
  script_type,
  if(sequence <= shown.2, is_coins, was_coins) AS coins,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat,
  if(sequence <= shown.2, is_reused_sat, was_reused_sat) AS reused_sat
FROM chain_day_scripts_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS chain_day_ages AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  day,
  min_age_days,
  if(sequence <= shown.2, is_coins, was_coins) AS coins,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat
FROM chain_day_ages_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS chain_day_cohorts AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  day,
  if(sequence <= shown.2, is_coins, was_coins) AS coins,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat
FROM chain_day_cohorts_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);
