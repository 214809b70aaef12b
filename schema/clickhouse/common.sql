-- Written by: deno task reference

CREATE TABLE IF NOT EXISTS job_heartbeats_log (
  job String,
  last_success DateTime64(3, 'UTC'),
  detail String
) ENGINE = ReplacingMergeTree(last_success) ORDER BY (job)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS bitcensus_meta_log (
  name String,
  value String,
  sequence UInt64
) ENGINE = ReplacingMergeTree(sequence) ORDER BY (name)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE VIEW IF NOT EXISTS job_heartbeats AS
SELECT * FROM job_heartbeats_log FINAL;

CREATE VIEW IF NOT EXISTS bitcensus_meta AS
SELECT * EXCEPT sequence FROM bitcensus_meta_log FINAL;
