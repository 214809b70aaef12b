-- The full build in progress.
CREATE TABLE build (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  record TEXT NOT NULL -- JSON
) STRICT;

-- The bucket files' lengths after each of the build's last checkpoints. A reorg goes back to an earlier one.
CREATE TABLE checkpoints (
  height INTEGER PRIMARY KEY,
  hash TEXT NOT NULL,
  transactions INTEGER NOT NULL,
  lengths TEXT NOT NULL -- JSON
) STRICT;

-- Recent blocks' parents, to find a fork without the node.
CREATE TABLE trail (
  hash TEXT PRIMARY KEY,
  height INTEGER NOT NULL,
  parent TEXT NOT NULL
) STRICT, WITHOUT ROWID;
