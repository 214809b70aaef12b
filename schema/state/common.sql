-- Who runs the job. The row only describes the holder: the lock itself is the OS lock on JOB.lock.
CREATE TABLE lock (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  pid INTEGER NOT NULL,
  host TEXT NOT NULL,
  activity TEXT NOT NULL,
  since TEXT NOT NULL
) STRICT;
