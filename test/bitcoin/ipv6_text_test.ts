import ipaddr from "ipaddr.js";
import assert from "node:assert/strict";
import { parseIp } from "../../src/bitcoin/p2p/endpoint.ts";
import { classifyClient } from "../../src/bitcoin/p2p/user_agent.ts";

Deno.test("IPv6 is spelled as ipaddr.js spells it, wherever the zeros are", () => {
  for (let zeros = 0; zeros < 256; zeros++) {
    const text = Array.from({ length: 8 }, (_, at) => zeros >> at & 1 ? "0000" : "0Ab0").join(":");
    assert.equal(parseIp(text).host, ipaddr.IPv6.parse(text).toRFC5952String());
  }
  assert.deepEqual(parseIp("0:0:0:0:0:FFFF:102:304"), { network: "ipv4", host: "1.2.3.4" });
});

Deno.test("a development build has 99 after its major version, in either numbering", () => {
  const series = ["0.20.99", "0.20.1", "27.99.0"].map((version) => classifyClient(`/Satoshi:${version}/`).series);
  assert.deepEqual(series, ["Core (development)", "Core 0.20", "Core (development)"]);
});
