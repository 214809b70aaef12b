import { sum } from "../base/counts.ts";
import { type BlockBytes, HEADER_BYTES, readHeader } from "../bitcoin/block.ts";
import { ByteReader, hashToHex, viewOf } from "../bitcoin/bytes.ts";
import { MEDIAN_BLOCKS, medianTimeOf } from "../bitcoin/median_time.ts";

const CREDENTIALS = "simulated:simulated";
const PARAMETERS_MAX = 3;

export interface SimulatedBlock extends BlockBytes {
  readonly hash: string;
  readonly height: number;
  /** Returns the reply to `getblock HASH 3`, if one was recorded. */
  readonly verbose?: () => object;
}

export class SimulatedRpcError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

interface Call {
  readonly id: number;
  readonly method: string;
  readonly params: never[];
}

/** `what` is a REST path or an RPC method. A response from the interceptor replaces the simulated one. */
export type Interceptor = (what: string, params: readonly unknown[]) => Response | void | Promise<Response | void>;

function transactionCount({ block }: BlockBytes): number {
  return new ByteReader(block.subarray(HEADER_BYTES), "a simulated block").compactSize();
}

/** Serves a regtest node's RPC and REST on loopback, from the blocks that it is given. */
export class SimulatedNode implements AsyncDisposable {
  /** Holds every known block by hash, including stale ones. */
  readonly blocks: Map<string, SimulatedBlock>;
  /** Lists the active chain's hashes by height. */
  chain: readonly string[];
  /** Lists the tips of branches that the node has rejected. */
  invalidTips: readonly string[] = [];
  rest = true;
  whitelist: readonly string[] | undefined;
  credentials = CREDENTIALS;
  intercept: Interceptor | undefined;
  readonly methods: Record<string, (...params: never[]) => unknown>;
  readonly #server: Deno.HttpServer<Deno.NetAddr>;

  constructor(blocks: readonly SimulatedBlock[], chain: readonly string[]) {
    this.blocks = new Map(blocks.map((block) => [block.hash, block]));
    this.chain = chain;
    this.methods = this.#coreMethods();
    this.#server = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen(): void {} },
      (request) => this.#answer(request),
    );
  }

  get url(): string {
    return `http://${CREDENTIALS}@127.0.0.1:${this.#server.addr.port}/`;
  }

  get height(): number {
    return this.chain.length - 1;
  }

  /** Makes the block the new tip. */
  extend(block: SimulatedBlock): void {
    this.blocks.set(block.hash, block);
    this.chain = [...this.chain, block.hash];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }

  #block(hash: string): SimulatedBlock {
    const block = this.blocks.get(hash);
    if (block === undefined) throw new SimulatedRpcError(-5, "Block not found");
    return block;
  }

  #header(hash: string): object {
    const block = this.#block(hash);
    const { height } = block;
    const { parent, time, version, bits } = readHeader(block.block);
    const confirmations = this.chain[height] === hash ? this.chain.length - height : -1;
    return {
      hash,
      height,
      time,
      mediantime: medianTimeOf(this.#timesUpTo(block)),
      version,
      bits: bits.toString(16).padStart(8, "0"),
      confirmations,
      nTx: transactionCount(block),
      ...height > 0 && { previousblockhash: parent },
    };
  }

  #timesUpTo(last: SimulatedBlock): number[] {
    const times: number[] = [];
    for (let block: SimulatedBlock | undefined = last; block !== undefined && times.length < MEDIAN_BLOCKS;) {
      times.unshift(viewOf(block.block).getUint32(68, true));
      block = this.blocks.get(hashToHex(block.block.subarray(4, 36)));
    }
    return times;
  }

  #chainTip(hash: string, status: string): object {
    let block = this.#block(hash);
    const { height } = block;
    while (this.chain[block.height] !== block.hash) block = this.#block(readHeader(block.block).parent);
    return { height, hash, branchlen: height - block.height, status };
  }

  #coreMethods(): SimulatedNode["methods"] {
    return {
      getnetworkinfo: () => ({ version: 300_000, subversion: "/Satoshi:30.0.0(simulated)/" }),
      getblockcount: () => this.height,
      getblockhash: (height: number) => {
        if (height > this.height) throw new SimulatedRpcError(-8, "Block height out of range");
        return this.chain[height];
      },
      getblockheader: (hash: string) => this.#header(hash),
      getblock: (hash: string, verbosity: number) => {
        if (verbosity === 0) return this.#block(hash).block.toHex();
        return verbosity === 3 ? this.#block(hash).verbose?.() : this.#header(hash);
      },
      getblockchaininfo: () => ({
        chain: "regtest",
        blocks: this.height,
        headers: this.height,
        bestblockhash: this.chain.at(-1),
        initialblockdownload: false,
        pruned: false,
      }),
      getchaintips: () => [
        this.#chainTip(this.chain.at(-1)!, "active"),
        ...this.invalidTips.map((hash) => this.#chainTip(hash, "invalid")),
      ],
      getchaintxstats: (_window: number, hash: string) => {
        const hashes = this.chain.slice(0, this.#block(hash).height + 1);
        return { txcount: sum(hashes.map((each) => transactionCount(this.#block(each)))) };
      },
    };
  }

  async #answer(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    if (pathname.startsWith("/rest/")) return await this.intercept?.(pathname, []) ?? this.#restReply(pathname);
    const body: Call | Call[] = await request.json().catch(() => []);
    if (request.headers.get("authorization") !== `Basic ${btoa(this.credentials)}`) {
      return new Response(null, { status: 401 });
    }
    const replies: object[] = [];
    for (const call of [body].flat()) {
      if (this.whitelist?.includes(call.method) === false) return new Response(null, { status: 403 });
      const intercepted = await this.intercept?.(call.method, call.params);
      if (intercepted) return intercepted;
      replies.push(await this.#rpcReply(call));
    }
    return Response.json(Array.isArray(body) ? replies : replies[0]);
  }

  async #rpcReply({ id, method, params }: Call): Promise<object> {
    try {
      if (!Object.hasOwn(this.methods, method)) throw new SimulatedRpcError(-32601, "Method not found");
      if (params.length > PARAMETERS_MAX) throw new SimulatedRpcError(-1, `${method}: its help`);
      return { jsonrpc: "2.0", id, result: await this.methods[method]!(...params) };
    } catch (error) {
      if (!(error instanceof SimulatedRpcError)) throw error;
      return { jsonrpc: "2.0", id, error: { code: error.code, message: error.message } };
    }
  }

  #restReply(path: string): Response {
    const [, route, hash] = /^\/rest\/(block|spenttxouts)\/(\w+)\.bin$/.exec(path) ?? [];
    if (!this.rest || hash === undefined) return new Response(null, { status: 404 });
    const block = this.blocks.get(hash);
    if (block === undefined) return new Response(`${hash} not found\r\n`, { status: 404 });
    return new Response((route === "block" ? block.block : block.spent) as Uint8Array<ArrayBuffer>);
  }
}
