/** Searches nodes by the names that the pages show. This file imports nothing, because the HTML report embeds it. */

/** Holds something that many nodes have in common, such as a country. All of its text is in lower case. */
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

const NAME_WORDS_MAX = 8;

/**
 * Returns a test for the nodes that have every one of `tags` and match all of `search`. Words that make up a name match
 * only the nodes of that name, so "US" finds a country and not "Plusnet". Any other word matches part of an address,
 * agent or operator.
 */
export function matcherOf(
  all: readonly Facts[],
  { search, tags, otherNames }: { search: string; tags: readonly string[]; otherNames: readonly string[] },
): (node: Searchable) => boolean {
  const having = (test: (facts: Facts) => boolean): (node: Searchable) => boolean => {
    const passes = all.map(test);
    return ({ facts }) => facts.some((index) => passes[index]);
  };
  const tests = tags.map((tag) => having((facts) => facts.tags.includes(tag)));
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const names = new Set(words.length === 0 ? [] : [...otherNames, ...all.flatMap((facts) => facts.names)]);
  while (words.length > 0) {
    let length = Math.min(NAME_WORDS_MAX, words.length);
    while (length > 1 && !names.has(words.slice(0, length).join(" "))) length--;
    const phrase = words.splice(0, length).join(" ");
    const inFacts = having((facts) => (names.has(phrase) ? facts.names : facts.text).includes(phrase));
    tests.push(names.has(phrase) ? inFacts : (node) => inFacts(node) || node.address.includes(phrase));
  }
  return (node) => tests.every((test) => test(node));
}
