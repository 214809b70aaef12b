import { setTimeout as sleep } from "node:timers/promises";

export interface IpinfoRequest {
  readonly path: string;
  readonly ips: readonly string[];
}

const PLACES = [["US", "United States", "Ashburn"], ["DE", "Germany", "Falkenstein"], ["FI", "Finland", "Helsinki"]];

/** Serves ipinfo's legacy and Lite routes on loopback, with made-up answers. */
export class SimulatedIpinfo implements AsyncDisposable {
  readonly token = "simulated-t0ken";
  readonly requests: IpinfoRequest[] = [];
  latencyMs = 0;
  /** Says whether the legacy plan includes batch requests. */
  batches = true;
  /** A response from this function replaces the simulated one. */
  intercept: ((request: IpinfoRequest) => Response | void | Promise<Response | void>) | undefined;
  /** Maps an IP address to a reply that replaces the made-up one. */
  readonly entries = new Map<string, unknown>();
  readonly #server: Deno.HttpServer<Deno.NetAddr> = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen(): void {} },
    (request) => this.#answer(request),
  );

  get url(): string {
    return `http://127.0.0.1:${this.#server.addr.port}`;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }

  #entry(ip: string, lite: boolean): unknown {
    if (this.entries.has(ip)) return this.entries.get(ip);
    const number = ip.charCodeAt(ip.length - 1);
    const [code, country, city] = PLACES[number % PLACES.length]!;
    const asn = `AS${64512 + number % 7}`;
    const as_name = `Simulated ISP ${number % 7 + 1}`;
    return lite
      ? { ip, asn, as_name, country_code: code, country }
      : { ip, city, country: code, org: `${asn} ${as_name}` };
  }

  async #answer(request: Request): Promise<Response> {
    const { pathname, search } = new URL(request.url);
    const batch = request.method === "POST";
    const lite = pathname.includes("/lite");
    const lastSegment = pathname.split("/").at(-1)!;
    const ips: string[] = batch ? await request.json() : [lastSegment];
    this.requests.push({ path: pathname + search, ips });
    if (this.latencyMs > 0) await sleep(this.latencyMs);
    const intercepted = await this.intercept?.(this.requests.at(-1)!);
    if (intercepted) return intercepted;
    const authorization = request.headers.get("authorization");
    if (authorization !== `Bearer ${this.token}` || (batch && !lite && !this.batches)) {
      return Response.json({ status: 403, error: { title: "Unknown token", message: authorization } }, { status: 403 });
    }
    if (ips.length > 1000) return new Response(null, { status: 400 });
    if (!batch) return Response.json(this.#entry(lastSegment, lite));
    return Response.json(Object.fromEntries(ips.map((ip) => [ip, this.#entry(ip, lite)])));
  }
}
