-- What each service has been sent. It is written before the request, so a crash can only overcount.
CREATE TABLE spending (
  provider TEXT PRIMARY KEY,
  last_sent_ms INTEGER NOT NULL,
  month TEXT NOT NULL, -- YYYY-MM, in UTC
  sent_in_month INTEGER NOT NULL
) STRICT;

-- Answers that were paid for, and that their store has yet to take.
CREATE TABLE unsaved (
  store TEXT NOT NULL,
  ip TEXT NOT NULL,
  row TEXT NOT NULL, -- JSON
  PRIMARY KEY (store, ip)
) STRICT, WITHOUT ROWID;
