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
CREATE TABLE IF NOT EXISTS address_stats_rows_shard ON CLUSTER '{cluster}' (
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

CREATE TABLE IF NOT EXISTS address_stats_rows AS address_stats_rows_shard
ENGINE = Distributed('{cluster}', currentDatabase(), address_stats_rows_shard, cityHash64(address));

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

ALTER TABLE chain_blocks_rows ADD COLUMN IF NOT EXISTS is_version Nullable(Int32);

ALTER TABLE chain_blocks_rows ADD COLUMN IF NOT EXISTS is_bits Nullable(Int64);

ALTER TABLE chain_blocks_rows ADD COLUMN IF NOT EXISTS is_coinbase_script Nullable(String);

ALTER TABLE chain_blocks_rows ADD COLUMN IF NOT EXISTS is_coinbase_address Nullable(String);

ALTER TABLE chain_blocks_rows ADD COLUMN IF NOT EXISTS was_version Nullable(Int32);

ALTER TABLE chain_blocks_rows ADD COLUMN IF NOT EXISTS was_bits Nullable(Int64);

ALTER TABLE chain_blocks_rows ADD COLUMN IF NOT EXISTS was_coinbase_script Nullable(String);

ALTER TABLE chain_blocks_rows ADD COLUMN IF NOT EXISTS was_coinbase_address Nullable(String);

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
CREATE TABLE IF NOT EXISTS address_changes_rows_shard ON CLUSTER '{cluster}' (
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

CREATE TABLE IF NOT EXISTS address_changes_rows AS address_changes_rows_shard
ENGINE = Distributed('{cluster}', currentDatabase(), address_changes_rows_shard, cityHash64(address));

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

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_inputs Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_outputs Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_moved_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_subsidy_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_segwit_transactions Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_weight Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_op_return_outputs Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_op_return_bytes Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_coin_days_destroyed Nullable(Float64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_satoshi_days_destroyed Nullable(Int128);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_work Nullable(Int128);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_mining_seconds Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_difficulty Nullable(Float64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_exposed_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_exposed_pubkey_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_exposed_multisig_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_exposed_taproot_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS is_exposed_reused_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_inputs Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_outputs Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_moved_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_subsidy_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_segwit_transactions Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_weight Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_op_return_outputs Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_op_return_bytes Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_coin_days_destroyed Nullable(Float64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_satoshi_days_destroyed Nullable(Int128);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_work Nullable(Int128);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_mining_seconds Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_difficulty Nullable(Float64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_exposed_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_exposed_pubkey_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_exposed_multisig_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_exposed_taproot_sat Nullable(Int64);

ALTER TABLE chain_days_rows ADD COLUMN IF NOT EXISTS was_exposed_reused_sat Nullable(Int64);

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
CREATE TABLE IF NOT EXISTS chain_day_spent_ages_rows (
  build LowCardinality(String),
  day Date,
  min_age_days Int32,
  sequence UInt64,
  is_deleted Bool,
  is_coins Int64,
  is_spent_sat Int64,
  was_deleted Bool,
  was_coins Int64,
  was_spent_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, day, min_age_days)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS chain_day_fee_rates_rows (
  build LowCardinality(String),
  day Date,
  floor_sat_per_kvb Int32,
  sequence UInt64,
  is_deleted Bool,
  is_transactions Int64,
  is_weight Int64,
  is_fees_sat Int64,
  was_deleted Bool,
  was_transactions Int64,
  was_weight Int64,
  was_fees_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, day, floor_sat_per_kvb)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
CREATE TABLE IF NOT EXISTS address_rank_months_rows (
  build LowCardinality(String),
  month Date,
  rank Int32,
  sequence UInt64,
  is_deleted Bool,
  is_height Int32,
  is_address String,
  is_balance_sat Int64,
  was_deleted Bool,
  was_height Int32,
  was_address String,
  was_balance_sat Int64
) ENGINE = ReplacingMergeTree(sequence) PARTITION BY build ORDER BY (build, month, rank)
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

CREATE OR REPLACE VIEW chain_blocks AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  height,
  if(sequence <= shown.2, is_hash, was_hash) AS hash,
  if(sequence <= shown.2, is_time, was_time) AS time,
  if(sequence <= shown.2, is_median_time, was_median_time) AS median_time,
  if(sequence <= shown.2, is_version, was_version) AS version,
  if(sequence <= shown.2, is_bits, was_bits) AS bits,
  if(sequence <= shown.2, is_coinbase_script, was_coinbase_script) AS coinbase_script,
  if(sequence <= shown.2, is_coinbase_address, was_coinbase_address) AS coinbase_address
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

CREATE OR REPLACE VIEW chain_days AS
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
  if(sequence <= shown.2, is_funded_addresses, was_funded_addresses) AS funded_addresses,
  if(sequence <= shown.2, is_inputs, was_inputs) AS inputs,
  if(sequence <= shown.2, is_outputs, was_outputs) AS outputs,
  if(sequence <= shown.2, is_moved_sat, was_moved_sat) AS moved_sat,
  if(sequence <= shown.2, is_subsidy_sat, was_subsidy_sat) AS subsidy_sat,
  if(sequence <= shown.2, is_segwit_transactions, was_segwit_transactions) AS segwit_transactions,
  if(sequence <= shown.2, is_weight, was_weight) AS weight,
  if(sequence <= shown.2, is_op_return_outputs, was_op_return_outputs) AS op_return_outputs,
  if(sequence <= shown.2, is_op_return_bytes, was_op_return_bytes) AS op_return_bytes,
  if(sequence <= shown.2, is_coin_days_destroyed, was_coin_days_destroyed) AS coin_days_destroyed,
  if(sequence <= shown.2, is_satoshi_days_destroyed, was_satoshi_days_destroyed) AS satoshi_days_destroyed,
  if(sequence <= shown.2, is_work, was_work) AS work,
  if(sequence <= shown.2, is_mining_seconds, was_mining_seconds) AS mining_seconds,
  if(sequence <= shown.2, is_difficulty, was_difficulty) AS difficulty,
  if(sequence <= shown.2, is_exposed_sat, was_exposed_sat) AS exposed_sat,
  if(sequence <= shown.2, is_exposed_pubkey_sat, was_exposed_pubkey_sat) AS exposed_pubkey_sat,
  if(sequence <= shown.2, is_exposed_multisig_sat, was_exposed_multisig_sat) AS exposed_multisig_sat,
  if(sequence <= shown.2, is_exposed_taproot_sat, was_exposed_taproot_sat) AS exposed_taproot_sat,
  if(sequence <= shown.2, is_exposed_reused_sat, was_exposed_reused_sat) AS exposed_reused_sat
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

CREATE VIEW IF NOT EXISTS chain_day_spent_ages AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  day,
  min_age_days,
  if(sequence <= shown.2, is_coins, was_coins) AS coins,
  if(sequence <= shown.2, is_spent_sat, was_spent_sat) AS spent_sat
FROM chain_day_spent_ages_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS chain_day_fee_rates AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  day,
  floor_sat_per_kvb,
  if(sequence <= shown.2, is_transactions, was_transactions) AS transactions,
  if(sequence <= shown.2, is_weight, was_weight) AS weight,
  if(sequence <= shown.2, is_fees_sat, was_fees_sat) AS fees_sat
FROM chain_day_fee_rates_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS address_rank_months AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  month,
  rank,
  if(sequence <= shown.2, is_height, was_height) AS height,
  if(sequence <= shown.2, is_address, was_address) AS address,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat
FROM address_rank_months_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);

CREATE VIEW IF NOT EXISTS chain_day_cohorts AS
WITH (SELECT (argMax(build, sequence), max(sequence)) FROM address_index_commits) AS shown
SELECT
  day,
  if(sequence <= shown.2, is_coins, was_coins) AS coins,
  if(sequence <= shown.2, is_balance_sat, was_balance_sat) AS balance_sat
FROM chain_day_cohorts_rows FINAL
WHERE build = shown.1 AND NOT if(sequence <= shown.2, is_deleted, was_deleted);
