import { BitcensusError } from "../base/errors.ts";

/** `busy`: it turned the call away unread. `stalled`: no reply came in time. `cut`: a reply began and did not end. */
export type NodeCondition = "down" | "busy" | "stalled" | "cut";

/** The node is down, starting, overloaded or stalled: the same call may work later. */
export class NodeUnavailableError extends BitcensusError {
  override name = "NodeUnavailableError";
  readonly condition: NodeCondition;

  constructor(message: string, condition: NodeCondition, options?: ErrorOptions) {
    super(message, options);
    this.condition = condition;
  }
}

/** This RPC user may not call the method, or this node does not have it. */
export class MethodUnavailableError extends BitcensusError {
  override name = "MethodUnavailableError";
}

export class MethodForbiddenError extends MethodUnavailableError {}

/** The node ran the call and refused it. */
export class RpcError extends BitcensusError {
  override name = "RpcError";
  readonly rpcCode: number;

  constructor(message: string, rpcCode: number) {
    super(message);
    this.rpcCode = rpcCode;
  }
}
