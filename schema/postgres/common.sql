-- Written by: deno task reference

-- Each job's last real success; never a dry, sampled, interrupted or failed run.
CREATE TABLE IF NOT EXISTS job_heartbeats (
  job text NOT NULL,
  last_success timestamptz,
  detail text,
  PRIMARY KEY (job)
);

-- What bitcensus knows about the other tables, such as the network that they describe.
CREATE TABLE IF NOT EXISTS bitcensus_meta (
  name text NOT NULL,
  value text NOT NULL,
  PRIMARY KEY (name)
);
