-- When each run in the nodes' histories finished, oldest first.
CREATE TABLE rounds (
  id INTEGER PRIMARY KEY,
  finished_ms INTEGER NOT NULL
) STRICT;

-- Each node that has answered lately, as its row of nodes_history.
CREATE TABLE nodes (
  host TEXT NOT NULL,
  port INTEGER NOT NULL,
  record TEXT NOT NULL, -- JSON
  PRIMARY KEY (host, port)
) STRICT, WITHOUT ROWID;

-- The other addresses that recent runs heard of.
CREATE TABLE addresses (
  host TEXT NOT NULL,
  port INTEGER NOT NULL,
  run_ms INTEGER NOT NULL,
  tested INTEGER NOT NULL,
  reason TEXT, -- null if it was not dialled
  PRIMARY KEY (host, port)
) STRICT, WITHOUT ROWID;

-- The last run that asked every node for addresses, which rechecks build on.
CREATE TABLE last_census (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  record TEXT NOT NULL -- JSON
) STRICT;
