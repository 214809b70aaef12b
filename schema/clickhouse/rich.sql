-- Written by: deno task reference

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

-- A run's row here is written last, and commits its rows in the other tables.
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
) ENGINE = ReplacingMergeTree PARTITION BY run ORDER BY (run)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS rich_run_bands_runs (
  run String,
  height Int32,
  day Date,
  bucket Int32,
  floor_sat Int64,
  addresses Int64,
  balance_sat Int64
) ENGINE = ReplacingMergeTree ORDER BY (run, height, bucket)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS rich_run_scripts_runs (
  run String,
  height Int32,
  day Date,
  script_type String,
  coins Int64,
  balance_sat Int64,
  reused_sat Nullable(Int64)
) ENGINE = ReplacingMergeTree ORDER BY (run, height, script_type)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS rich_run_ages_runs (
  run String,
  height Int32,
  day Date,
  min_age_days Int32,
  coins Int64,
  balance_sat Int64
) ENGINE = ReplacingMergeTree ORDER BY (run, height, min_age_days)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- A run's row here is written last, and commits its rows in the other tables.
CREATE TABLE IF NOT EXISTS rich_runs_runs (
  run String,
  height Int32,
  day Date,
  block_hash String,
  supply_sat Int64,
  coins Int64,
  funded_addresses Int64
) ENGINE = ReplacingMergeTree ORDER BY (run)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE VIEW IF NOT EXISTS rich_list AS
SELECT * EXCEPT (run) FROM rich_list_runs FINAL WHERE run = (SELECT max(run) FROM chain_stats_runs);

CREATE VIEW IF NOT EXISTS rich_distribution AS
SELECT * EXCEPT (run) FROM rich_distribution_runs FINAL WHERE run = (SELECT max(run) FROM chain_stats_runs);

CREATE VIEW IF NOT EXISTS chain_stats AS
SELECT * EXCEPT (run, block_hash) FROM chain_stats_runs FINAL ORDER BY run DESC LIMIT 1;

CREATE VIEW IF NOT EXISTS rich_run_bands AS
SELECT * EXCEPT (run) FROM rich_run_bands_runs FINAL WHERE run IN (SELECT run FROM rich_runs_runs);

CREATE VIEW IF NOT EXISTS rich_run_scripts AS
SELECT * EXCEPT (run) FROM rich_run_scripts_runs FINAL WHERE run IN (SELECT run FROM rich_runs_runs);

CREATE VIEW IF NOT EXISTS rich_run_ages AS
SELECT * EXCEPT (run) FROM rich_run_ages_runs FINAL WHERE run IN (SELECT run FROM rich_runs_runs);

CREATE VIEW IF NOT EXISTS rich_runs AS
SELECT * EXCEPT (run) FROM rich_runs_runs FINAL;
