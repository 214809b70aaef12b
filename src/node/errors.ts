import { BitcensusError } from "../base/errors.ts";

/**
 * `busy` means that the node, or a proxy in front of it, answered that it cannot serve the call now. `stalled` means
 * that no reply came in time, and `truncated` that a reply began and did not end.
 */
export type NodeCondition = "down" | "busy" | "stalled" | "truncated";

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

/** The node does not know the user, or the password or cookie is wrong. */
export class LoginRefusedError extends BitcensusError {}

/** The node ran the call and refused it. */
export class RpcError extends BitcensusError {
  override name = "RpcError";
  readonly rpcCode: number;

  constructor(message: string, rpcCode: number) {
    super(message);
    this.rpcCode = rpcCode;
  }
}
