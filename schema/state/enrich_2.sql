-- One count that never resets, and where each month began in it. So a wrong clock loses nothing that was sent.
ALTER TABLE spending RENAME COLUMN sent_in_month TO sent_in_all;

CREATE TABLE months (
  provider TEXT NOT NULL,
  month TEXT NOT NULL, -- YYYY-MM, in UTC
  first_seen_ms INTEGER NOT NULL,
  sent_before INTEGER NOT NULL, -- spending.sent_in_all when the month began
  PRIMARY KEY (provider, month)
) STRICT, WITHOUT ROWID;

INSERT INTO months SELECT provider, month, last_sent_ms, 0 FROM spending;
