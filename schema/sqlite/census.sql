-- Written by: deno task reference

-- The nodes of the latest run.
CREATE TABLE IF NOT EXISTS nodes_seen (
  host text NOT NULL,
  port integer NOT NULL,
  network text NOT NULL,
  user_agent text NOT NULL,
  client text NOT NULL,
  client_version text,
  protocol_version integer NOT NULL,
  services integer NOT NULL,
  height integer,
  latency_ms integer NOT NULL,
  country text,
  asn integer,
  as_name text,
  seen_at text NOT NULL,
  PRIMARY KEY (host, port)
);

ALTER TABLE nodes_seen ADD COLUMN transport text;

ALTER TABLE nodes_seen ADD COLUMN chain text;

ALTER TABLE nodes_seen ADD COLUMN fork_height integer;

-- A row for each run. Check complete before you quote reachable.
CREATE TABLE IF NOT EXISTS nodes_census (
  run_id text NOT NULL,
  started_at text NOT NULL,
  finished_at text NOT NULL,
  reachable integer NOT NULL,
  candidates integer NOT NULL,
  tested integer NOT NULL,
  located integer NOT NULL,
  onion_candidates integer NOT NULL,
  i2p_candidates integer NOT NULL,
  complete integer NOT NULL,
  summary text NOT NULL,
  PRIMARY KEY (run_id)
);

ALTER TABLE nodes_census ADD COLUMN recheck integer NOT NULL DEFAULT false;

ALTER TABLE nodes_census ADD COLUMN nodes_joined integer;

ALTER TABLE nodes_census ADD COLUMN nodes_left integer;

ALTER TABLE nodes_census ADD COLUMN has_spans integer NOT NULL DEFAULT false;

ALTER TABLE nodes_census ADD COLUMN stands_until text;

ALTER TABLE nodes_census ADD COLUMN scope_id text;

ALTER TABLE nodes_census ADD COLUMN left_out integer;

CREATE INDEX IF NOT EXISTS nodes_census_by_finish ON nodes_census (finished_at, run_id, complete, has_spans, stands_until, scope_id, left_out);

-- A row for each network in each run.
CREATE TABLE IF NOT EXISTS nodes_networks (
  run_id text NOT NULL,
  finished_at text NOT NULL,
  network text NOT NULL,
  dialed integer NOT NULL,
  candidates integer NOT NULL,
  tested integer NOT NULL,
  reachable integer,
  complete integer NOT NULL,
  nodes_joined integer,
  nodes_left integer,
  PRIMARY KEY (run_id, network)
);

-- Each node that answered in the last 30 days. What it says of itself is as of last_seen.
CREATE TABLE IF NOT EXISTS nodes_history (
  host text NOT NULL,
  port integer NOT NULL,
  network text NOT NULL,
  user_agent text NOT NULL,
  protocol_version integer NOT NULL,
  services integer NOT NULL,
  height integer,
  first_seen text NOT NULL,
  last_seen text NOT NULL,
  last_tested text NOT NULL,
  failure text,
  uptime_2h real,
  uptime_8h real,
  uptime_1d real,
  uptime_7d real,
  uptime_30d real,
  tests_30d integer NOT NULL,
  checks text NOT NULL,
  PRIMARY KEY (host, port)
);

ALTER TABLE nodes_history ADD COLUMN chain text;

-- Which addresses a run could dial. A list has spaces between its items.
CREATE TABLE IF NOT EXISTS nodes_scopes (
  scope_id text NOT NULL,
  networks text NOT NULL,
  only_ranges text NOT NULL,
  excluded_ranges text NOT NULL,
  v2_only integer NOT NULL,
  addr_max_age_days integer,
  PRIMARY KEY (scope_id)
);

-- Each stretch of runs in which a node answered every test, with the same agent, protocol, services, chain and place.
CREATE TABLE IF NOT EXISTS nodes_spans (
  host text NOT NULL,
  port integer NOT NULL,
  first_seen text NOT NULL,
  last_seen text,
  network text NOT NULL,
  user_agent text NOT NULL,
  protocol_version integer NOT NULL,
  services integer NOT NULL,
  chain text,
  fork_height integer,
  country text,
  asn integer,
  as_name text,
  length_class integer,
  PRIMARY KEY (host, port, first_seen)
);

ALTER TABLE nodes_spans ADD COLUMN inferred integer NOT NULL DEFAULT false;

CREATE INDEX IF NOT EXISTS nodes_spans_by_length ON nodes_spans (length_class, first_seen);

-- Each stretch of runs that should have tested a known node, and could not.
CREATE TABLE IF NOT EXISTS nodes_untested (
  host text NOT NULL,
  port integer NOT NULL,
  first_run text NOT NULL,
  last_run text NOT NULL,
  PRIMARY KEY (host, port, first_run)
);

CREATE INDEX IF NOT EXISTS nodes_untested_by_end ON nodes_untested (last_run);

-- The reachable nodes in the run that shows each UTC day. A day with no run has no row.
CREATE TABLE IF NOT EXISTS nodes_days (
  day text NOT NULL,
  dimension text NOT NULL,
  value text NOT NULL,
  nodes integer NOT NULL,
  complete integer NOT NULL,
  PRIMARY KEY (dimension, day, value)
);

-- The same runs' nodes by all dimensions at once, for a series by more than one.
CREATE TABLE IF NOT EXISTS nodes_day_groups (
  day text NOT NULL,
  groups_json text NOT NULL,
  PRIMARY KEY (day)
);

-- For each UTC day, the run that shows it, how concentrated its nodes were, and the churn in all its runs.
CREATE TABLE IF NOT EXISTS nodes_day_totals (
  day text NOT NULL,
  run_id text NOT NULL,
  complete integer NOT NULL,
  nodes integer NOT NULL,
  nodes_with_asn integer,
  asns_for_half integer,
  nodes_with_country integer,
  countries_for_half integer,
  runs integer NOT NULL,
  nodes_joined integer,
  nodes_left integer,
  PRIMARY KEY (day)
);

-- The latest name of each operator in nodes_days.
CREATE TABLE IF NOT EXISTS nodes_operators (
  value text NOT NULL,
  as_name text NOT NULL,
  PRIMARY KEY (value)
);
