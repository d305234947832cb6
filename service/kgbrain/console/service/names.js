// What entities and relations are called. A `kind` is "entities" or "relations".

import { Refusal, read } from "./api.js";
import { on } from "./events.js";
import { place } from "./place.js";

const FRESH_MILLISECONDS = 30_000;
const lookups = new Map();

const keyOf = (kind, id) => JSON.stringify([place().graph, kind, id]);
// As the service folds a name: a separator stays where it tells numbers apart, as in "1-2" and "-5".
const SEPARATORS = /(?<![\d\s_])[\s_]+|(?<=\d)[\s_]+(?![\d\s_])|(?<=[\p{L}_])-|(?<=\d)-(?=\D)/gu;
const fold = (name) => name.normalize("NFKC").toLowerCase().replace(SEPARATORS, "");

for (const event of ["wrote", "replaced"]) {
  on(event, (entry) => {
    if (entry?.keepsNames) return;
    for (const lookup of lookups.values()) lookup.at = 0;
  });
}

export const search = async (kind, q, limit) => (await read(kind, { q, limit })).matches;

/** The id's label, aliases and traits, or undefined. */
export function lookUp(kind, id) {
  const key = keyOf(kind, id);
  if (!lookups.has(key)) lookups.set(key, { at: 0 });
  const lookup = lookups.get(key);
  if (Date.now() - lookup.at > FRESH_MILLISECONDS) {
    lookup.at = Date.now();
    lookup.done = search(kind, id, 1).then(([match]) => (lookup.match = match?.id === id ? match : undefined));
    lookup.done.catch(() => (lookup.at = 0));
  }
  return lookup.done;
}

/** Looks up the names of some facts, for `label` and `says`. One that fails shows as its id. */
export const learn = (facts) =>
  Promise.allSettled(facts.flatMap(({ head, relation, tail }) => [
    head && lookUp("entities", head),
    relation && lookUp("relations", relation),
    tail && lookUp("entities", tail),
  ]));

export const label = (kind, id) => lookups.get(keyOf(kind, id))?.match?.label ?? id;

/** A fact as the parts of a sentence. `entity` makes the part for an id. */
export function says({ head, relation, tail }, entity = (id) => label("entities", id)) {
  const template = lookups.get(keyOf("relations", relation))?.match?.says;
  if (!template) return [entity(head), ` ${relation} `, entity(tail)];
  const slots = new Map([["{head}", head], ["{tail}", tail]]);
  return template.split(/(\{head\}|\{tail\})/).map((part) => (slots.has(part) ? entity(slots.get(part)) : part));
}

/** Writes and filters take ids. A name that nothing has stands for itself. */
export async function idFor(kind, name) {
  const matches = await search(kind, name, 20);
  const isCalled = ({ id, label, aliases }) => [id, label, ...aliases].map(fold).includes(fold(name));
  const called = matches.filter(isCalled);
  if (!called.length || called.some(({ id }) => id === name)) return name;
  if (called.length === 1) return called[0].id;
  const candidates = called.map(({ id, label }) => ({ id, label, text: id }));
  const code = kind === "entities" ? "ambiguous_entity" : "ambiguous_relation";
  throw new Refusal({ status: 409, code, name, candidates, detail: `Several are called “${name}”. Choose one.` });
}

export async function idsFor({ head, relation, tail }) {
  const id = (kind, name) => name && idFor(kind, name);
  const ids = await Promise.all([id("entities", head), id("relations", relation), id("entities", tail)]);
  return { head: ids[0], relation: ids[1], tail: ids[2] };
}
