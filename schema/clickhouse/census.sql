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

ALTER TABLE nodes_census_runs ADD COLUMN IF NOT EXISTS stands_until Nullable(DateTime64(3, 'UTC'));

ALTER TABLE nodes_census_runs ADD COLUMN IF NOT EXISTS scope_id Nullable(String);

ALTER TABLE nodes_census_runs ADD COLUMN IF NOT EXISTS left_out Nullable(Int32);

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

ALTER TABLE nodes_history_runs ADD COLUMN IF NOT EXISTS chain Nullable(String);

CREATE TABLE IF NOT EXISTS nodes_scopes_log (
  scope_id String,
  networks String,
  only_ranges String,
  excluded_ranges String,
  v2_only Bool,
  addr_max_age_days Nullable(Int32),
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (scope_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- A row shows once a run as late as its run_time is committed. Until then the one before it does, from was_*.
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

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS inferred Bool DEFAULT false;

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS run_time DateTime64(3, 'UTC');

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS deleted Bool;

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_present Bool;

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_last_seen Nullable(DateTime64(3, 'UTC'));

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_network LowCardinality(String);

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_user_agent String;

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_protocol_version Int32;

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_services Int64;

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_chain Nullable(String);

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_fork_height Nullable(Int32);

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_country Nullable(String);

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_asn Nullable(Int64);

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_as_name Nullable(String);

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_length_class Nullable(Int32);

ALTER TABLE nodes_spans_log ADD COLUMN IF NOT EXISTS was_inferred Bool DEFAULT false;

ALTER TABLE nodes_spans_log ADD INDEX IF NOT EXISTS by_host host TYPE bloom_filter GRANULARITY 1;

ALTER TABLE nodes_spans_log MATERIALIZE INDEX by_host;

-- A row shows once a run as late as its run_time is committed. Until then the one before it does, from was_*.
CREATE TABLE IF NOT EXISTS nodes_untested_log (
  host String,
  port Int32,
  first_run DateTime64(3, 'UTC'),
  last_run DateTime64(3, 'UTC'),
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (host, port, first_run)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

ALTER TABLE nodes_untested_log ADD COLUMN IF NOT EXISTS run_time DateTime64(3, 'UTC');

ALTER TABLE nodes_untested_log ADD COLUMN IF NOT EXISTS deleted Bool;

ALTER TABLE nodes_untested_log ADD COLUMN IF NOT EXISTS was_present Bool;

ALTER TABLE nodes_untested_log ADD COLUMN IF NOT EXISTS was_last_run DateTime64(3, 'UTC');

-- A row shows once a run as late as its run_time is committed. Until then the one before it does, from was_*.
CREATE TABLE IF NOT EXISTS nodes_days_log (
  day Date,
  dimension String,
  value String,
  nodes Int32,
  complete Bool,
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (dimension, day, value)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

ALTER TABLE nodes_days_log ADD COLUMN IF NOT EXISTS run_time DateTime64(3, 'UTC');

ALTER TABLE nodes_days_log ADD COLUMN IF NOT EXISTS deleted Bool;

ALTER TABLE nodes_days_log ADD COLUMN IF NOT EXISTS was_present Bool;

ALTER TABLE nodes_days_log ADD COLUMN IF NOT EXISTS was_nodes Int32;

ALTER TABLE nodes_days_log ADD COLUMN IF NOT EXISTS was_complete Bool;

-- A row shows once a run as late as its run_time is committed. Until then the one before it does, from was_*.
CREATE TABLE IF NOT EXISTS nodes_day_groups_log (
  day Date,
  groups_json String,
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (day)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

ALTER TABLE nodes_day_groups_log ADD COLUMN IF NOT EXISTS run_time DateTime64(3, 'UTC');

ALTER TABLE nodes_day_groups_log ADD COLUMN IF NOT EXISTS deleted Bool;

ALTER TABLE nodes_day_groups_log ADD COLUMN IF NOT EXISTS was_present Bool;

ALTER TABLE nodes_day_groups_log ADD COLUMN IF NOT EXISTS was_groups_json String;

-- A row shows once a run as late as its run_time is committed. Until then the one before it does, from was_*.
CREATE TABLE IF NOT EXISTS nodes_day_totals_log (
  day Date,
  run_id String,
  complete Bool,
  nodes Int32,
  nodes_with_asn Nullable(Int32),
  asns_for_half Nullable(Int32),
  nodes_with_country Nullable(Int32),
  countries_for_half Nullable(Int32),
  runs Int32,
  nodes_joined Nullable(Int32),
  nodes_left Nullable(Int32),
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (day)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS run_time DateTime64(3, 'UTC');

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS deleted Bool;

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_present Bool;

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_run_id String;

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_complete Bool;

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_nodes Int32;

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_nodes_with_asn Nullable(Int32);

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_asns_for_half Nullable(Int32);

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_nodes_with_country Nullable(Int32);

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_countries_for_half Nullable(Int32);

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_runs Int32;

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_nodes_joined Nullable(Int32);

ALTER TABLE nodes_day_totals_log ADD COLUMN IF NOT EXISTS was_nodes_left Nullable(Int32);

-- A row shows once a run as late as its run_time is committed. Until then the one before it does, from was_*.
CREATE TABLE IF NOT EXISTS nodes_operators_log (
  value String,
  as_name String,
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (value)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

ALTER TABLE nodes_operators_log ADD COLUMN IF NOT EXISTS run_time DateTime64(3, 'UTC');

ALTER TABLE nodes_operators_log ADD COLUMN IF NOT EXISTS deleted Bool;

ALTER TABLE nodes_operators_log ADD COLUMN IF NOT EXISTS was_present Bool;

ALTER TABLE nodes_operators_log ADD COLUMN IF NOT EXISTS was_as_name String;

CREATE OR REPLACE VIEW nodes_seen AS
SELECT * EXCEPT (run) FROM nodes_seen_runs FINAL WHERE run = (SELECT max(run) FROM nodes_census_runs);

CREATE OR REPLACE VIEW nodes_census AS
SELECT * EXCEPT (run) FROM nodes_census_runs FINAL;

CREATE VIEW IF NOT EXISTS nodes_networks AS
SELECT * EXCEPT (run) FROM nodes_networks_runs FINAL WHERE run IN (SELECT run FROM nodes_census_runs);

CREATE OR REPLACE VIEW nodes_history AS
SELECT * EXCEPT (run) FROM nodes_history_runs FINAL WHERE run = (SELECT max(run) FROM nodes_census_runs);

CREATE VIEW IF NOT EXISTS nodes_scopes AS
SELECT * EXCEPT sequence FROM nodes_scopes_log FINAL;

CREATE OR REPLACE VIEW nodes_spans AS
WITH (SELECT max(finished_at) FROM nodes_census_runs) AS shown
SELECT
  host,
  port,
  first_seen,
  if(run_time <= shown, stored.last_seen, was_last_seen) AS last_seen,
  if(run_time <= shown, stored.network, was_network) AS network,
  if(run_time <= shown, stored.user_agent, was_user_agent) AS user_agent,
  if(run_time <= shown, stored.protocol_version, was_protocol_version) AS protocol_version,
  if(run_time <= shown, stored.services, was_services) AS services,
  if(run_time <= shown, stored.chain, was_chain) AS chain,
  if(run_time <= shown, stored.fork_height, was_fork_height) AS fork_height,
  if(run_time <= shown, stored.country, was_country) AS country,
  if(run_time <= shown, stored.asn, was_asn) AS asn,
  if(run_time <= shown, stored.as_name, was_as_name) AS as_name,
  if(run_time <= shown, stored.length_class, was_length_class) AS length_class,
  if(run_time <= shown, stored.inferred, was_inferred) AS inferred
FROM nodes_spans_log AS stored FINAL
WHERE if(run_time <= shown, NOT deleted, was_present);

CREATE OR REPLACE VIEW nodes_untested AS
WITH (SELECT max(finished_at) FROM nodes_census_runs) AS shown
SELECT
  host,
  port,
  first_run,
  if(run_time <= shown, stored.last_run, was_last_run) AS last_run
FROM nodes_untested_log AS stored FINAL
WHERE if(run_time <= shown, NOT deleted, was_present);

CREATE OR REPLACE VIEW nodes_days AS
WITH (SELECT max(finished_at) FROM nodes_census_runs) AS shown
SELECT
  day,
  dimension,
  value,
  if(run_time <= shown, stored.nodes, was_nodes) AS nodes,
  if(run_time <= shown, stored.complete, was_complete) AS complete
FROM nodes_days_log AS stored FINAL
WHERE if(run_time <= shown, NOT deleted, was_present);

CREATE OR REPLACE VIEW nodes_day_groups AS
WITH (SELECT max(finished_at) FROM nodes_census_runs) AS shown
SELECT
  day,
  if(run_time <= shown, stored.groups_json, was_groups_json) AS groups_json
FROM nodes_day_groups_log AS stored FINAL
WHERE if(run_time <= shown, NOT deleted, was_present);

CREATE OR REPLACE VIEW nodes_day_totals AS
WITH (SELECT max(finished_at) FROM nodes_census_runs) AS shown
SELECT
  day,
  if(run_time <= shown, stored.run_id, was_run_id) AS run_id,
  if(run_time <= shown, stored.complete, was_complete) AS complete,
  if(run_time <= shown, stored.nodes, was_nodes) AS nodes,
  if(run_time <= shown, stored.nodes_with_asn, was_nodes_with_asn) AS nodes_with_asn,
  if(run_time <= shown, stored.asns_for_half, was_asns_for_half) AS asns_for_half,
  if(run_time <= shown, stored.nodes_with_country, was_nodes_with_country) AS nodes_with_country,
  if(run_time <= shown, stored.countries_for_half, was_countries_for_half) AS countries_for_half,
  if(run_time <= shown, stored.runs, was_runs) AS runs,
  if(run_time <= shown, stored.nodes_joined, was_nodes_joined) AS nodes_joined,
  if(run_time <= shown, stored.nodes_left, was_nodes_left) AS nodes_left
FROM nodes_day_totals_log AS stored FINAL
WHERE if(run_time <= shown, NOT deleted, was_present);

CREATE OR REPLACE VIEW nodes_operators AS
WITH (SELECT max(finished_at) FROM nodes_census_runs) AS shown
SELECT
  value,
  if(run_time <= shown, stored.as_name, was_as_name) AS as_name
FROM nodes_operators_log AS stored FINAL
WHERE if(run_time <= shown, NOT deleted, was_present);
