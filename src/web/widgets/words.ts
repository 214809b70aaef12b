/** Gives plain words for the names that the tables use. A name from a later release is shown as it is. */
import type { FailureReason, UntestedReason } from "../../census/net/outcome.ts";

type Words<Name extends string = string> = Readonly<Record<Name, string>>;

const FAILURES: Words<FailureReason | UntestedReason> = {
  ConnectTimeout: "No answer",
  HandshakeTimeout: "Connected, but did not greet in time",
  ConnectionRefused: "Refused the connection",
  ConnectionResetByPeer: "Broke the connection",
  HostUnreachable: "No route to the address",
  NetworkUnreachable: "No route to its network",
  EndOfStream: "Hung up before greeting",
  MalformedVersion: "Sent a garbled greeting",
  TooManyCompletions: "Sent too much",
  SelfConnection: "Was the crawler itself",
  CircuitTimeout: "Tor found no path in time",
  GeneralFailure: "The proxy could not reach it",
  NotPublished: "Not announced on Tor or I2P",
  KeyRequired: "Needs a private Tor key",
  V1Only: "Cannot encrypt the connection",
  V2ClaimFalse: "Claimed encryption, but failed at it",
  Unexpected: "Another error",
  MagicMismatch: "Speaks another coin's protocol",
  ChecksumMismatch: "Sent a damaged message",
  MessageTooLarge: "Sent too large a message",
  SocketUnavailable: "The crawler had no free socket",
  NetworkOutage: "The crawler's own network was down",
  NotPermitted: "The crawler was not allowed to dial it",
  ProxyUnavailable: "The crawler's proxy was down",
  ProxyRefused: "The crawler's proxy refused",
};

const GAPS: Words = {
  "budget": "it ran out of time",
  "sample": "it was only a sample",
  "cap": "it heard of more addresses than it may keep",
  "not tested": "the crawler could not test some addresses",
  "seeds file": "its file of seeds could not be read",
  "last census": "it rechecked a census that was partial",
};

const SCRIPTS: Words = {
  pubkey: "Bare public key (P2PK)",
  pubkeyhash: "Legacy (P2PKH)",
  scripthash: "Script hash (P2SH)",
  multisig: "Bare multisig",
  witness_v0_keyhash: "SegWit key (P2WPKH)",
  witness_v0_scripthash: "SegWit script (P2WSH)",
  witness_v1_taproot: "Taproot (P2TR)",
  witness_unknown: "Future SegWit",
  anchor: "Anchor (P2A)",
  nonstandard: "Non-standard",
};

const wordsFor = (words: Words) => (name: string): string => Object.hasOwn(words, name) ? words[name]! : name;
export const failureWords = wordsFor(FAILURES);
export const gapWords = wordsFor(GAPS);
export const scriptWords = wordsFor(SCRIPTS);

export function ageWords(days: number): string {
  const inYears = days >= 365;
  const number = inYears ? days / 365 : days;
  return `${number} ${inYears ? "year" : "day"}${number === 1 ? "" : "s"}`;
}

/** Describes the band from `floor` up to the next band's floor. The last band has no `next`. */
export function rangeWords(floor: number, next: number | undefined, format: (value: number) => string): string {
  if (next === undefined) return `${format(floor)} or more`;
  return floor === 0 ? `Under ${format(next)}` : `${format(floor)} to under ${format(next)}`;
}
