CREATE TABLE IF NOT EXISTS job_heartbeats (
  job text PRIMARY KEY,
  last_success text,
  detail text
);

-- What bitcensus knows about the other tables, such as the network that they describe.
CREATE TABLE IF NOT EXISTS bitcensus_meta (
  name text PRIMARY KEY,
  value text NOT NULL
);
