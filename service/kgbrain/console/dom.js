// Elements are built from nodes and text, never from markup, so a name can never become HTML.

export const byId = (id) => document.getElementById(id);

/** `kind` is a tag with optional classes, as in "p.muted". Attributes named on… are listeners. */
export const html = (kind, ...rest) => build("http://www.w3.org/1999/xhtml", kind, ...rest);
export const svg = (kind, ...rest) => build("http://www.w3.org/2000/svg", kind, ...rest);

function build(namespace, kind, attributes = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElementNS(namespace, tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

const isPresent = (value) => value !== false && value !== null && value !== undefined;

/** Replaces the children, skipping false, null and undefined. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(isPresent));
  return element;
}

export const note = (text) => html("p.muted", {}, text);
export const warning = (text) => html("p.problem", { role: "alert" }, text);
export const badge = (text, tone = "plain") => html(`span.badge.${tone}`, {}, text);
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

/** Rounding never turns a guess into a certainty. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(share * 100)}%`;
}

export const when = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Returns a function that awaits `load` and shows its result, unless a later call has begun. */
export function latest(load, show, fail) {
  let newest = 0;
  return async (...args) => {
    const mine = ++newest;
    try {
      const result = await load(...args);
      if (mine === newest) show(result);
    } catch (error) {
      if (mine === newest) fail(error);
    }
  };
}
