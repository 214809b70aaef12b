CREATE TABLE IF NOT EXISTS nodes_seen (
  host text NOT NULL,
  port integer NOT NULL,
  network text NOT NULL,
  user_agent text NOT NULL,
  client text NOT NULL,
  client_version text,
  protocol_version integer NOT NULL,
  services bigint NOT NULL,
  height integer,
  latency_ms integer NOT NULL,
  country text,
  asn bigint,
  as_name text,
  seen_at timestamptz NOT NULL,
  PRIMARY KEY (host, port)
);

CREATE TABLE IF NOT EXISTS nodes_census (
  run_id text PRIMARY KEY,
  started_at timestamptz NOT NULL,
  finished_at timestamptz NOT NULL,
  reachable integer NOT NULL,
  candidates integer NOT NULL,
  tested integer NOT NULL,
  located integer NOT NULL,
  onion_candidates integer NOT NULL,
  i2p_candidates integer NOT NULL,
  complete boolean NOT NULL,
  summary jsonb NOT NULL
);

ALTER TABLE nodes_seen ADD COLUMN IF NOT EXISTS transport text;
ALTER TABLE nodes_census ADD COLUMN IF NOT EXISTS recheck boolean NOT NULL DEFAULT false;
ALTER TABLE nodes_census ADD COLUMN IF NOT EXISTS nodes_joined integer;
ALTER TABLE nodes_census ADD COLUMN IF NOT EXISTS nodes_left integer;

CREATE TABLE IF NOT EXISTS nodes_history (
  host text NOT NULL,
  port integer NOT NULL,
  network text NOT NULL,
  user_agent text NOT NULL,
  protocol_version integer NOT NULL,
  services bigint NOT NULL,
  height integer,
  first_seen timestamptz NOT NULL,
  last_seen timestamptz NOT NULL,
  last_tested timestamptz NOT NULL,
  failure text,
  uptime_2h double precision,
  uptime_8h double precision,
  uptime_1d double precision,
  uptime_7d double precision,
  uptime_30d double precision,
  tests_30d integer NOT NULL,
  checks text NOT NULL,
  PRIMARY KEY (host, port)
);

CREATE TABLE IF NOT EXISTS nodes_networks (
  run_id text NOT NULL,
  finished_at timestamptz NOT NULL,
  network text NOT NULL,
  dialed boolean NOT NULL,
  candidates integer NOT NULL,
  tested integer NOT NULL,
  reachable integer,
  complete boolean NOT NULL,
  nodes_joined integer,
  nodes_left integer,
  PRIMARY KEY (run_id, network)
);
