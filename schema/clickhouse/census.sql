-- A run's row here is written last, and commits its roster.
CREATE TABLE IF NOT EXISTS nodes_census_runs (
  run String,
  run_id String,
  started_at DateTime64(3, 'UTC'),
  finished_at DateTime64(3, 'UTC'),
  reachable Int32,
  candidates Int32,
  tested Int32,
  located Int32,
  onion_candidates Int32,
  i2p_candidates Int32,
  complete Bool,
  summary String
) ENGINE = ReplacingMergeTree ORDER BY run SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS nodes_seen_runs (
  run String,
  host String,
  port Int32,
  network LowCardinality(String),
  user_agent String,
  client String,
  client_version Nullable(String),
  protocol_version Int32,
  services Int64,
  height Nullable(Int32),
  latency_ms Int32,
  country Nullable(String),
  asn Nullable(Int64),
  as_name Nullable(String),
  seen_at DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree PARTITION BY run ORDER BY (run, host, port)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE VIEW IF NOT EXISTS nodes_census AS SELECT * EXCEPT run FROM nodes_census_runs FINAL;

CREATE VIEW IF NOT EXISTS nodes_seen AS
SELECT * EXCEPT run FROM nodes_seen_runs FINAL WHERE run = (SELECT max(run) FROM nodes_census_runs);
