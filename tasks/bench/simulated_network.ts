/** Serves the network that its argument plans, prints its seeds, and ends when its input does. */
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { SimulatedNetwork } from "../../src/sim/network.ts";

const network = new SimulatedNetwork(JSON.parse(Deno.args[0]!));
console.log(network.seeds.map(formatEndpoint).join(","));
await new Response(Deno.stdin.readable).bytes();
Deno.exit();
