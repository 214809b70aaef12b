import { BitcensusError } from "../base/errors.ts";

/** The node is down, starting, overloaded or stalled: the same call may work later. */
export class NodeUnavailableError extends BitcensusError {
  override name = "NodeUnavailableError";
}

/** This RPC user may not call the method, or this node does not have it. */
export class MethodUnavailableError extends BitcensusError {
  override name = "MethodUnavailableError";
}

/** The node ran the call and refused it. */
export class RpcError extends BitcensusError {
  override name = "RpcError";
  readonly rpcCode: number;

  constructor(message: string, rpcCode: number) {
    super(message);
    this.rpcCode = rpcCode;
  }
}
