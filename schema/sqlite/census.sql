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

CREATE TABLE IF NOT EXISTS nodes_census (
  run_id text PRIMARY KEY,
  started_at text NOT NULL,
  finished_at text NOT NULL,
  reachable integer NOT NULL,
  candidates integer NOT NULL,
  tested integer NOT NULL,
  located integer NOT NULL,
  onion_candidates integer NOT NULL,
  i2p_candidates integer NOT NULL,
  complete integer NOT NULL,
  summary text NOT NULL
);

ALTER TABLE nodes_seen ADD COLUMN transport text;
ALTER TABLE nodes_census ADD COLUMN recheck integer NOT NULL DEFAULT 0;
ALTER TABLE nodes_census ADD COLUMN nodes_joined integer;
ALTER TABLE nodes_census ADD COLUMN nodes_left integer;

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
