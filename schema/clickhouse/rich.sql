-- A run's row here is written last, and commits its list and distribution.
CREATE TABLE IF NOT EXISTS chain_stats_runs (
  run String,
  block_hash String,
  id Int32,
  funded_addresses Int64,
  supply_sat Int64,
  raw_blocks_bytes Nullable(Int64),
  raw_height Nullable(Int32),
  snapshot_height Int32,
  snapshot_time DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree PARTITION BY run ORDER BY run SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS rich_list_runs (
  run String,
  rank Int32,
  address String,
  balance_sat Int64,
  utxo_count Int32,
  first_seen Nullable(Date),
  snapshot_height Int32,
  snapshot_time DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree PARTITION BY run ORDER BY (run, rank)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS rich_distribution_runs (
  run String,
  bucket Int32,
  floor_sat Int64,
  addresses Int64,
  balance_sat Int64,
  snapshot_height Int32,
  snapshot_time DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree PARTITION BY run ORDER BY (run, bucket)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE VIEW IF NOT EXISTS chain_stats AS SELECT * EXCEPT (run, block_hash) FROM chain_stats_runs ORDER BY run DESC LIMIT 1;

CREATE VIEW IF NOT EXISTS rich_list AS
SELECT * EXCEPT run FROM rich_list_runs FINAL WHERE run = (SELECT max(run) FROM chain_stats_runs);

CREATE VIEW IF NOT EXISTS rich_distribution AS
SELECT * EXCEPT run FROM rich_distribution_runs FINAL WHERE run = (SELECT max(run) FROM chain_stats_runs);
