/** Searches nodes by the names that people use. The HTML report embeds this file, so it imports no library. */
import { pastedEndpoint } from "../../bitcoin/pasted.ts";

/** Holds something that many nodes have in common, such as a country. Its names and text are in `searchForm`. */
export interface Facts {
  /** Filters match these, such as `country=de`. */
  readonly tags: readonly string[];
  /** A search matches these whole, such as `de` and `germany`. */
  readonly names: readonly string[];
  /** A search word that is not a name matches any part of this text. */
  readonly text: string;
}

export interface Searchable {
  readonly address: string;
  /** These are indexes into the list of all facts. */
  readonly facts: readonly number[];
}

/** A search treats these as names even if no node has them, so "US" never matches the letters in an address. */
export interface KnownNames {
  readonly countries: readonly string[];
  readonly others: readonly string[];
}

export interface Search {
  readonly search: string;
  readonly tags: readonly string[];
  readonly known: KnownNames;
}

type Test = (node: Searchable) => boolean;

const NAME_WORDS_MAX = 8;
/** These join the names in a phrase such as "Knots nodes in Germany". As the last word, "in" is India's code. */
const JOINING_WORDS = ["in", "on", "from", "and", "with", "the"];
const WHOLE_HOST = /^(\d{1,3}(\.\d{1,3}){3}|\w{56}\.onion|\w{52}\.b32\.i2p)$/;

/** Drops the case, the accents and the punctuation of a sentence. A dot stays after a part of an IP address. */
export function searchForm(text: string): string {
  const words = text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "").replaceAll("’", "'").split(/[\s,;"“”]+/);
  return words.map((word) => /^(\d*\.){2,3}$/.test(word) ? word : word.replace(/[.!?]{1,3}$/, ""))
    .filter(Boolean).join(" ");
}

/** Splits a search into the longest names that it holds, and single words. */
function phrasesOf(all: readonly Facts[], { search, known }: Search): { text: string; isName: boolean }[] {
  const words = searchForm(search).split(" ").filter(Boolean);
  const names = new Set(
    words.length === 0 ? [] : [known.countries, known.others, all.map(({ names }) => names)].flat(2),
  );
  const phrases = [];
  while (words.length > 0) {
    let length = Math.min(NAME_WORDS_MAX, words.length);
    while (length > 1 && !names.has(words.slice(0, length).join(" "))) length--;
    const text = words.splice(0, length).join(" ");
    const isFiller = JOINING_WORDS.includes(text) && words.length > 0 || /^nodes?$/.test(text) && phrases.length > 0;
    if (!isFiller) phrases.push({ text, isName: names.has(text) });
  }
  return phrases;
}

/** A whole host matches only itself, however it is spelt. Returns undefined if the word is no whole host. */
function hostTest(word: string): Test | undefined {
  const text = pastedEndpoint(word);
  const [, given = `[${text}]`, port] = /^(\[.*\]|[^:]*)(?::(\d*))?$/.exec(text) ?? [];
  // An IPv6 address that ends in two colons is meant as a prefix.
  const isIpv6 = given.startsWith("[") && !given.endsWith("::]");
  const host = isIpv6 ? URL.parse(`http://${given}`)?.hostname : WHOLE_HOST.exec(given)?.[0];
  if (host === undefined) return undefined;
  return ({ address }) => port ? address === `${host}:${port}` : address.startsWith(`${host}:`);
}

/**
 * Returns a test for the nodes that have every one of `tags` and match all of `search`. Words that make up a name match
 * only the nodes of that name, so "US" finds a country and not "Plusnet". Any other word matches part of an address,
 * agent or operator.
 */
export function matcherOf(all: readonly Facts[], request: Search): Test {
  const having = (test: (facts: Facts) => boolean): Test => {
    const passes = all.map(test);
    return ({ facts }) => facts.some((index) => passes[index]);
  };
  const partTest = (word: string): Test => {
    const inFacts = having(({ text }) => text.includes(word));
    return (node) => inFacts(node) || node.address.includes(word);
  };
  // A few digits are part of nearly every address, so a number must stand alone, begin an address or be its port.
  const numberTest = (number: string): Test => {
    const inFacts = having(({ text }) => text.split(/[^\w.]+/).includes(number));
    return (node) => inFacts(node) || node.address.startsWith(`${number}.`) || node.address.endsWith(`:${number}`);
  };
  const tests = [
    ...request.tags.map((tag) => having(({ tags }) => tags.includes(tag))),
    ...phrasesOf(all, request).map(({ text, isName }) => {
      if (isName) return having(({ names }) => names.includes(text));
      return /^\d+$/.test(text) ? numberTest(text) : hostTest(text) ?? partTest(text);
    }),
  ];
  return (node) => tests.every((test) => test(node));
}

/** Explains an empty result if the search names a place, and no node's place is known. */
export function noGeoDataNote(all: readonly Facts[], request: Search): string | undefined {
  const isPlace = (tag: string): boolean => /^(country|asn)=(?!unknown$)/.test(tag);
  const namesPlace = request.tags.some(isPlace) ||
    phrasesOf(all, request).some(({ text }) => request.known.countries.includes(text) || /^as\d+$/.test(text));
  const lacksPlaces = all.length > 0 && !all.some(({ tags }) => tags.some(isPlace));
  return namesPlace && lacksPlaces
    ? "There is no geo data for these nodes, so none has a country or an operator. Run: bitcensus geo update"
    : undefined;
}
