-- The nodes' past is in the store.
DROP TABLE rounds;
DROP TABLE nodes;

-- A copy of the times in each node's recent rows of nodes_spans and nodes_untested, which saves reading a month of them
-- in every run. What the store has gained since copied_run is read from there.
CREATE TABLE copied_records (
  address TEXT PRIMARY KEY,
  spans BLOB NOT NULL, -- 64-bit floats
  untested BLOB NOT NULL
) STRICT;

CREATE TABLE copied_run (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  run_id TEXT NOT NULL
) STRICT;
