-- What was last reported of each node and job. A subject with no row is well.
CREATE TABLE conditions (
  subject TEXT PRIMARY KEY,
  event_type TEXT NOT NULL
) STRICT;

-- The node's height when each address or wallet was first watched. `watch` is a hash of it.
CREATE TABLE watches (
  watch TEXT PRIMARY KEY,
  start_height INTEGER NOT NULL
) STRICT;

-- The latest blocks in which each one changed, so that a reorg can be told.
CREATE TABLE changes (
  watch TEXT NOT NULL,
  height INTEGER NOT NULL,
  change TEXT NOT NULL,
  PRIMARY KEY (watch, height)
) STRICT;

-- An event is added in the transaction that records its cause, and removed once its receiver has taken it.
CREATE TABLE outbox (
  position INTEGER PRIMARY KEY,
  receiver TEXT NOT NULL,
  event TEXT NOT NULL
) STRICT;
