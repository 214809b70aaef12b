-- Written by: deno task reference

CREATE TABLE IF NOT EXISTS ipinfo (
  ip String,
  hostname String,
  city String,
  region String,
  country String,
  loc String,
  org String,
  postal String,
  timezone String,
  asn String,
  company String,
  carrier String,
  is_bogon Bool DEFAULT false,
  is_mobile Bool DEFAULT false,
  abuse_email String,
  abuse_phone String,
  error String,
  attempts UInt8 DEFAULT 1,
  success Bool DEFAULT true,
  created_at DateTime DEFAULT now(),
  updated_at DateTime DEFAULT now()
) ENGINE = MergeTree ORDER BY (ip, updated_at);

CREATE TABLE IF NOT EXISTS ipinfo_offline (
  ip String,
  hostname String,
  city String,
  region String,
  country String,
  loc String,
  org String,
  postal String,
  timezone String,
  asn String,
  company String,
  carrier String,
  is_bogon Bool DEFAULT false,
  is_mobile Bool DEFAULT false,
  abuse_email String,
  abuse_phone String,
  error String,
  attempts UInt8 DEFAULT 1,
  success Bool DEFAULT true,
  created_at DateTime DEFAULT now(),
  updated_at DateTime DEFAULT now()
) ENGINE = MergeTree ORDER BY (ip, updated_at);
