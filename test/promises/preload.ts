/** Preloaded into a bitcensus process, it takes away what differs between days and between machines. */
const RealDate = Date;
const offsetMs = RealDate.parse(Deno.env.get("CLOCK_STARTS_AT")!) - RealDate.now();
const now = () => RealDate.now() + offsetMs;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args) => Reflect.construct(target, args.length === 0 ? [now()] : args),
  get: (target, key) => key === "now" ? now : Reflect.get(target, key),
});

// A ClickHouse index refuses a writer on another host.
Deno.hostname = () => "box";

// For recording a half-loaded index: a build removes each bucket file once the store has its rows.
let removalsLeft = Number(Deno.env.get("KILL_AT_BUCKET_REMOVAL"));
// Releases differ in which of the two they call.
for (const name of ["remove", "removeSync"]) {
  const remove = Deno[name];
  Deno[name] = (path: string | URL, options?: Deno.RemoveOptions) => {
    if (String(path).endsWith(".bucket") && --removalsLeft === 0) Deno.kill(Deno.pid, "SIGKILL");
    return remove(path, options);
  };
}
