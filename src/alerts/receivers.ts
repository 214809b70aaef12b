/** Hands an event to the operator's URL or command. Neither is repeated in an error, since it may hold a token. */
import { abortable, withTimeout } from "../base/abort.ts";
import { BitcensusError, messageOf } from "../base/errors.ts";

const DELIVERY_MS_MAX = 30_000;

export interface Receiver {
  /** This is the flag that gave the receiver. */
  readonly name: string;
  /** Resolves once the receiver has taken the event. */
  deliver(event: string, signal: AbortSignal): Promise<void>;
}

function receiverOf(name: string, send: Receiver["deliver"]): Receiver {
  return {
    name,
    deliver: (event, signal) =>
      withTimeout(DELIVERY_MS_MAX, signal, (limited) => send(event, limited)).catch((cause) => {
        throw new BitcensusError(`${name} did not take an alert: ${messageOf(cause)}`);
      }),
  };
}

export function urlReceiver(url: string): Receiver {
  return receiverOf("--notify", async (body, signal) => {
    // A redirect would turn the POST into a GET, whose success would pass for a delivery.
    const request = {
      method: "POST",
      body,
      headers: { "content-type": "application/json" },
      redirect: "manual",
    } as const;
    const response = await fetch(url, { ...request, signal }).catch((error) => {
      throw new Error(messageOf(error.cause ?? error).replace(/\w+:\/\/[^\s)]+/g, new URL(url).origin));
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`it answered HTTP ${response.status}`);
  });
}

export function commandReceiver(command: string): Receiver {
  return receiverOf("--notify-command", async (event, signal) => {
    // Its output is dropped, since a program that it leaves running would hold a pipe open.
    const streams = { stdin: "piped", stdout: "null", stderr: "null" } as const;
    const child = new Deno.Command("/bin/sh", { args: ["-c", command], signal, ...streams }).spawn();
    // A command need not read its input.
    await new Blob([`${event}\n`]).stream().pipeTo(child.stdin).catch(() => {});
    const { success, code } = await abortable(child.status, signal);
    if (!success) throw new Error(`it exited with code ${code}`);
  });
}
