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
