-- An earlier release's checkpoint is discarded. Its start stays here until a crawl has said so.
CREATE TABLE discarded_run (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  started_ms INTEGER NOT NULL
) STRICT;

INSERT INTO discarded_run SELECT id, record ->> 'startedAtMs' FROM run;
DELETE FROM candidates;
DELETE FROM run;
