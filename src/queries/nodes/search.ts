/** Searches nodes by the names that the pages show. It imports nothing, because the report file runs it too. */

/** Something that many nodes have in common, such as a place. All of it is in lower case. */
export interface Facts {
  /** Such as `country=de`. */
  readonly tags: readonly string[];
  /** Such as `de` and `germany`. */
  readonly names: readonly string[];
  /** Where a word that is no name is looked for. */
  readonly text: string;
}

export interface Searchable {
  readonly address: string;
  /** Places in the list of all facts. */
  readonly facts: readonly number[];
}

const NAME_WORDS_MAX = 8;

/**
 * A test for the nodes that have every one of `tags` and match all of `search`. Words that make up a name match only the
 * nodes of that name, so "US" finds a country and not "Plusnet". Any other word matches part of an address, agent or operator.
 */
export function matcherOf(
  all: readonly Facts[],
  { search, tags, otherNames }: { search: string; tags: readonly string[]; otherNames: readonly string[] },
): (node: Searchable) => boolean {
  const having = (test: (facts: Facts) => boolean): (node: Searchable) => boolean => {
    const passes = all.map(test);
    return ({ facts }) => facts.some((place) => passes[place]);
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
