-- The snapshot that the node was asked to write. No file but this one is ever removed.
CREATE TABLE dump (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  path TEXT NOT NULL,
  txoutset_hash TEXT -- null until the node has answered
) STRICT;
