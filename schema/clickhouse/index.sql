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
) ENGINE = ReplacingMergeTree(sequence) ORDER BY id SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Written first: each block applied or undone, whole. Of two batches with one sequence, the server keeps the first.
CREATE TABLE IF NOT EXISTS address_index_batches (
  sequence UInt64,
  build String,
  block_hash String,
  height Int32,
  before_images Nullable(String),
  step String
) ENGINE = MergeTree PARTITION BY intDiv(sequence, 100) ORDER BY sequence
SETTINGS non_replicated_deduplication_window = 1000, index_granularity = 1, fsync_after_insert = 1, fsync_part_directory = 1;

-- A merge keeps only an address's newest row, even an uncommitted one. So each row carries the one before it, as was_*.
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
