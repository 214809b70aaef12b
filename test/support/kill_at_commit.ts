/** Preloaded, it sends its process SIGKILL at the KILL_AT-th durable step. KILL_ON counts one kind of step alone. */
import { IN_WORKER } from "../../src/base/worker.ts";
import { aroundDurableSteps } from "./durable_steps.ts";

let left = Number(Deno.env.get("KILL_AT"));

if (!IN_WORKER) {
  aroundDurableSteps((kind) => {
    if ((Deno.env.get("KILL_ON") ?? kind) === kind && --left === 0) Deno.kill(Deno.pid, "SIGKILL");
  });
}
