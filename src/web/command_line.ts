/** Writes the commands that pages show. The HTML report embeds this file, so it imports nothing. */

/** Describes the store in words, with the settings by which a command reaches it. */
export interface StoreNaming {
  readonly name: string;
  readonly network: string;
  /** These variables stand for the settings that are not at their defaults, since no page names a folder or a host. */
  readonly variables: readonly string[];
}

/** The shell stops if a variable is not set, so the command cannot write to another folder or store. */
export function commandLine(words: string, { network, variables }: StoreNaming): string {
  return [...variables.map((name) => `${name}=\${${name}:?}`), "bitcensus", words, "--network", network].join(" ");
}

/**
 * Splits a message from the command that ends it, if one does. A visitor's text in a message is in double quotes, and so
 * is never taken for a command.
 */
export function splitAtCommand(message: string): { text: string; words?: string } {
  const [, text = message, words] = /^(.*: )bitcensus ([\w .:'[\]-]+)$/.exec(message) ?? [];
  return { text, words };
}
