import { setTimeout as sleep } from "node:timers/promises";

export interface IpinfoRequest {
  readonly path: string;
  readonly ips: readonly string[];
}

const PLACES = [["US", "United States", "Ashburn"], ["DE", "Germany", "Falkenstein"], ["FI", "Finland", "Helsinki"]];

/** ipinfo's legacy and Lite routes on loopback, with made-up answers. */
export class SimulatedIpinfo implements AsyncDisposable {
  readonly token = "simulated-t0ken";
  readonly requests: IpinfoRequest[] = [];
  latencyMs = 0;
  /** Whether the legacy plan includes batches. */
  batches = true;
  /** If it returns a response, that replaces the simulated one. */
  intercept: ((request: IpinfoRequest) => Response | void | Promise<Response | void>) | undefined;
  /** Replies that stand in for the made-up ones, by address. */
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
    const [asn, as_name] = [`AS${64512 + number % 7}`, `Simulated ISP ${number % 7 + 1}`];
    return lite
      ? { ip, asn, as_name, country_code: code, country }
      : { ip, city, country: code, org: `${asn} ${as_name}` };
  }

  async #answer(request: Request): Promise<Response> {
    const { pathname, search } = new URL(request.url);
    const [batch, lite] = [request.method === "POST", pathname.includes("/lite")];
    const ips: string[] = batch ? await request.json() : [pathname.split("/").at(-1)!];
    this.requests.push({ path: pathname + search, ips });
    if (this.latencyMs > 0) await sleep(this.latencyMs);
    const instead = await this.intercept?.(this.requests.at(-1)!);
    if (instead) return instead;
    const given = request.headers.get("authorization");
    if (given !== `Bearer ${this.token}` || (batch && !lite && !this.batches)) {
      return Response.json({ status: 403, error: { title: "Unknown token", message: given } }, { status: 403 });
    }
    if (ips.length > 1000) return new Response(null, { status: 400 });
    const entries = ips.map((ip) => [ip, this.#entry(ip, lite)]);
    return Response.json(batch ? Object.fromEntries(entries) : entries[0]![1]);
  }
}
