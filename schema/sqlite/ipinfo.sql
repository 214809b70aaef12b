-- Written by: deno task reference

-- A row for each IP address that was looked up. Unknown text is empty, not null.
CREATE TABLE IF NOT EXISTS ipinfo (
  ip text NOT NULL,
  hostname text NOT NULL,
  city text NOT NULL,
  region text NOT NULL,
  country text NOT NULL,
  loc text NOT NULL,
  org text NOT NULL,
  postal text NOT NULL,
  timezone text NOT NULL,
  asn text NOT NULL,
  company text NOT NULL,
  carrier text NOT NULL,
  is_bogon integer NOT NULL DEFAULT false,
  is_mobile integer NOT NULL DEFAULT false,
  abuse_email text NOT NULL,
  abuse_phone text NOT NULL,
  error text NOT NULL,
  attempts integer NOT NULL DEFAULT 1,
  success integer NOT NULL DEFAULT true,
  created_at text NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  updated_at text NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  PRIMARY KEY (ip)
) STRICT, WITHOUT ROWID;

-- The same as ipinfo, from the offline databases.
CREATE TABLE IF NOT EXISTS ipinfo_offline (
  ip text NOT NULL,
  hostname text NOT NULL,
  city text NOT NULL,
  region text NOT NULL,
  country text NOT NULL,
  loc text NOT NULL,
  org text NOT NULL,
  postal text NOT NULL,
  timezone text NOT NULL,
  asn text NOT NULL,
  company text NOT NULL,
  carrier text NOT NULL,
  is_bogon integer NOT NULL DEFAULT false,
  is_mobile integer NOT NULL DEFAULT false,
  abuse_email text NOT NULL,
  abuse_phone text NOT NULL,
  error text NOT NULL,
  attempts integer NOT NULL DEFAULT 1,
  success integer NOT NULL DEFAULT true,
  created_at text NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  updated_at text NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  PRIMARY KEY (ip)
) STRICT, WITHOUT ROWID;
