-- What `run` last decided for each job, as JSON. Its last success says when the job is next due.
CREATE TABLE jobs (
  name TEXT PRIMARY KEY,
  record TEXT NOT NULL
) STRICT;
