/** Parses a request's parameters, which are options that are given in a URL. */
import { UsageError } from "../base/errors.ts";
import { type Option, type Options, parseOptions, type Values } from "../base/options.ts";
import { type Address, parseAddress } from "../bitcoin/address.ts";
import type { Network } from "../bitcoin/networks.ts";
import { isSecret, isWallet } from "../bitcoin/pasted.ts";
import { meansNow } from "./dates.ts";
import { inField } from "./mistakes.ts";

const TEXT_LENGTH_MAX = 256;

export type Parameters = readonly (readonly [name: string, value: string])[];

export const parameterName = (key: string, option: Option): string => option.parameter ?? key;

export function valuesOf<Declared extends Options>(declared: Declared, given: Parameters): Values<Declared> {
  const texts = new Map<string, string[]>();
  for (const [name, value] of given) texts.getOrInsert(name, []).push(value);
  if (texts.values().some((values) => values.join().length > TEXT_LENGTH_MAX)) {
    throw new UsageError(`A parameter is longer than the limit of ${TEXT_LENGTH_MAX} characters`);
  }
  return parseOptions(declared, texts, parameterName);
}

/** Checks a page's parameters one by one, so that an error names its field. Leaves out any date that means now. */
export async function checkedFields(declared: Options, given: Parameters): Promise<Parameters> {
  const kept: Parameters[number][] = [];
  for (const [name, own] of Map.groupBy(given, ([name]) => name)) {
    await inField(name, () => valuesOf(declared, own));
    if (!await meansNow(name, own[0]![1])) kept.push(own[0]!);
  }
  return kept;
}

export function withoutUnknown(declared: Options, given: Parameters): Parameters {
  const names = Object.entries(declared).map(([key, option]) => parameterName(key, option));
  return given.filter(([name]) => names.includes(name));
}

export function refuseWalletInPath(text: string): void {
  if (!isWallet(text) || isSecret(text)) return;
  throw new UsageError(
    "A wallet's key or descriptor does not belong in a URL. Send it in the body of POST /v1/addresses",
  );
}

export function addressInPath(text: string, network: Network): Address {
  refuseWalletInPath(text);
  return parseAddress(text, network);
}
