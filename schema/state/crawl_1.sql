-- The run in progress, or a finished one that the store has yet to take.
CREATE TABLE run (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  record TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE candidates (
  id INTEGER PRIMARY KEY,
  network TEXT NOT NULL,
  host TEXT NOT NULL,
  port INTEGER NOT NULL,
  source TEXT NOT NULL,
  heard_at INTEGER NOT NULL,
  outcome TEXT -- JSON; null until the dial has ended
) STRICT;

-- The nodes of the last published run, which the next one dials first.
CREATE TABLE last_roster (
  network TEXT NOT NULL,
  host TEXT NOT NULL,
  port INTEGER NOT NULL,
  PRIMARY KEY (host, port)
) STRICT, WITHOUT ROWID;
