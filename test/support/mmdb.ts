/** An IPv4 tree of one node, in which every address has the same flat record. */
export function tinyMmdb(record) {
  const text = (
    value: string,
  ) => [...value.length < 29 ? [0x40 | value.length] : [0x5d, value.length - 29], ...new TextEncoder().encode(value)];
  const map = (entries) => [0xe0 | entries.length, ...entries.flatMap(([key, bytes]) => [...text(key), ...bytes])];
  const encoded = (value) =>
    typeof value === "string" ? text(value) : map(Object.entries(value).map(([key, each]) => [key, encoded(each)]));
  const metadata = { node_count: 1, record_size: 24, ip_version: 4, binary_format_major_version: 2, build_epoch: 1 };
  return Uint8Array.from([
    ...[0, 0, 17, 0, 0, 17, ...new Uint8Array(16)],
    ...encoded(record),
    ...[0xab, 0xcd, 0xef, ...new TextEncoder().encode("MaxMind.com")],
    ...map(Object.entries(metadata).map(([key, value]) => [key, [0xa1, value]])),
  ]);
}
