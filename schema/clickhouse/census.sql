-- Written by: deno task reference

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

ALTER TABLE nodes_seen_runs ADD COLUMN IF NOT EXISTS transport Nullable(String);

ALTER TABLE nodes_seen_runs ADD COLUMN IF NOT EXISTS chain Nullable(String);

ALTER TABLE nodes_seen_runs ADD COLUMN IF NOT EXISTS fork_height Nullable(Int32);

-- A run's row here is written last, and commits its rows in the other tables.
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
) ENGINE = ReplacingMergeTree ORDER BY (run)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

ALTER TABLE nodes_census_runs ADD COLUMN IF NOT EXISTS recheck Bool DEFAULT false;

ALTER TABLE nodes_census_runs ADD COLUMN IF NOT EXISTS nodes_joined Nullable(Int32);

ALTER TABLE nodes_census_runs ADD COLUMN IF NOT EXISTS nodes_left Nullable(Int32);

ALTER TABLE nodes_census_runs ADD COLUMN IF NOT EXISTS has_spans Bool DEFAULT false;

CREATE TABLE IF NOT EXISTS nodes_networks_runs (
  run String,
  run_id String,
  finished_at DateTime64(3, 'UTC'),
  network String,
  dialed Bool,
  candidates Int32,
  tested Int32,
  reachable Nullable(Int32),
  complete Bool,
  nodes_joined Nullable(Int32),
  nodes_left Nullable(Int32)
) ENGINE = ReplacingMergeTree ORDER BY (run, run_id, network)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS nodes_history_runs (
  run String,
  host String,
  port Int32,
  network String,
  user_agent String,
  protocol_version Int32,
  services Int64,
  height Nullable(Int32),
  first_seen DateTime64(3, 'UTC'),
  last_seen DateTime64(3, 'UTC'),
  last_tested DateTime64(3, 'UTC'),
  failure Nullable(String),
  uptime_2h Nullable(Float64),
  uptime_8h Nullable(Float64),
  uptime_1d Nullable(Float64),
  uptime_7d Nullable(Float64),
  uptime_30d Nullable(Float64),
  tests_30d Int32,
  checks String
) ENGINE = ReplacingMergeTree PARTITION BY run ORDER BY (run, host, port)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS nodes_spans_log (
  host String,
  port Int32,
  first_seen DateTime64(3, 'UTC'),
  last_seen Nullable(DateTime64(3, 'UTC')),
  network LowCardinality(String),
  user_agent String,
  protocol_version Int32,
  services Int64,
  chain Nullable(String),
  fork_height Nullable(Int32),
  country Nullable(String),
  asn Nullable(Int64),
  as_name Nullable(String),
  length_class Nullable(Int32),
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (first_seen, host, port)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS nodes_untested_log (
  host String,
  port Int32,
  first_run DateTime64(3, 'UTC'),
  last_run DateTime64(3, 'UTC'),
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (host, port, first_run)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS nodes_days_log (
  day Date,
  dimension String,
  value String,
  nodes Int32,
  complete Bool,
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (dimension, day, value)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS nodes_day_groups_log (
  day Date,
  groups_json String,
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (day)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE OR REPLACE VIEW nodes_seen AS
SELECT * EXCEPT (run) FROM nodes_seen_runs FINAL WHERE run = (SELECT max(run) FROM nodes_census_runs);

CREATE OR REPLACE VIEW nodes_census AS
SELECT * EXCEPT (run) FROM nodes_census_runs FINAL;

CREATE VIEW IF NOT EXISTS nodes_networks AS
SELECT * EXCEPT (run) FROM nodes_networks_runs FINAL WHERE run IN (SELECT run FROM nodes_census_runs);

CREATE VIEW IF NOT EXISTS nodes_history AS
SELECT * EXCEPT (run) FROM nodes_history_runs FINAL WHERE run = (SELECT max(run) FROM nodes_census_runs);

CREATE VIEW IF NOT EXISTS nodes_spans AS
SELECT * EXCEPT sequence FROM nodes_spans_log FINAL;

CREATE VIEW IF NOT EXISTS nodes_untested AS
SELECT * EXCEPT sequence FROM nodes_untested_log FINAL;

CREATE VIEW IF NOT EXISTS nodes_days AS
SELECT * EXCEPT sequence FROM nodes_days_log FINAL;

CREATE VIEW IF NOT EXISTS nodes_day_groups AS
SELECT * EXCEPT sequence FROM nodes_day_groups_log FINAL;
