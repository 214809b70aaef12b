-- The blocks that a build has scanned, or that the follower has listed for an index that lacks chain_blocks.
CREATE TABLE blocks (
  height INTEGER PRIMARY KEY,
  hash TEXT NOT NULL,
  time INTEGER NOT NULL
) STRICT;

-- What has been summed so far besides the buckets: by the scan up to a height, by the fold up to a bucket, or by the
-- follower's pass over an index that lacks ranks.
CREATE TABLE sums (
  phase TEXT NOT NULL,
  position INTEGER NOT NULL,
  sums TEXT NOT NULL, -- JSON
  PRIMARY KEY (phase, position)
) STRICT;
