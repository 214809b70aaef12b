/** Reads a descriptor record of Bitcoin Secure Multisig Setup (BIP129). */
import type { Line } from "../../base/text.ts";
import { compact } from "../pasted.ts";
import { descriptorLength } from "./descriptor_text.ts";
import { COSIGNER_ALONE, type Entry, FileProblem } from "./entry.ts";

const USUAL_PATHS = "/0/*,/1/*";
const PATHS_MAX = 20;
const TEMPLATE_LENGTH_MAX = 8000;

export function isBsms(lines: readonly Line[]): boolean {
  return /^BSMS \d/.test(lines[0]?.text ?? "");
}

/** Returns one descriptor for each path restriction, unless the record's own descriptor says the same. */
function descriptorsOf(template: string, restrictions: Line): string[] {
  const text = compact(restrictions.text);
  if (/^NoPathRestrictions$/i.test(text)) return [template];
  const paths = text.split(",", PATHS_MAX + 1);
  if (paths.length > PATHS_MAX || !paths.every((path) => /^(\/\d{1,10}){0,10}\/(\*|\d{1,10})$/.test(path))) {
    throw new FileProblem("is not a list of path restrictions", restrictions.number);
  }
  // Sparrow writes the usual paths into the descriptor too.
  if (text === USUAL_PATHS && /\/\*\*|\/(0|<0;1>)\/\*/.test(template)) return [template];
  if (!template.includes("/**") || template.length > TEMPLATE_LENGTH_MAX) {
    throw new FileProblem("has path restrictions that do not fit the descriptor", restrictions.number);
  }
  // The template's checksum does not hold for these descriptors, so only the first address can check them.
  return paths.map((path) => template.replace(/#\w{8}$/, "").replaceAll("/**", path));
}

export function readBsms([version, ...lines]: readonly Line[]): Entry[] {
  if (version!.text !== "BSMS 1.0") throw new FileProblem('is not "BSMS 1.0" on a line of its own', version!.number);
  // The second line of a key record is the session's token.
  if (/^[\da-f]+$/i.test(lines[0]?.text ?? "")) throw new FileProblem(`is a BSMS key record, and so ${COSIGNER_ALONE}`);
  const template = compact(lines.slice(0, -2).map(({ text }) => text).join(""));
  const [restrictions, address] = lines.slice(-2);
  if (!/^\w+\(/.test(template) || descriptorLength(template) < template.length || !/^\w+$/.test(address!.text)) {
    throw new FileProblem("is not one whole BSMS record: a descriptor, its path restrictions and its first address");
  }
  return descriptorsOf(template, restrictions!).map((text, index) => (
    { text, line: lines[0]!.number, firstAddress: index === 0 ? address!.text : undefined }
  ));
}
