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
