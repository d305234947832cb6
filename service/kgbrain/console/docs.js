// The API reference, drawn from openapi.json, with a form to try each route.

import { get, send } from "./api.js";
import { badge, byId, fill, html, latest, note, warning } from "./dom.js";

const LIMITS = {
  default: "default",
  minimum: "at least",
  exclusiveMinimum: "above",
  maximum: "at most",
  maxLength: "length at most",
  maxItems: "items at most",
};
const pretty = (value) => JSON.stringify(value, null, 2);
const shapeName = (schema) => schema.$ref?.split("/").pop();

/** Text in which `backticks` mark code. */
const prose = (text = "") => text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part));

function typeOf(schema = {}) {
  const join = (schemas, separator) => schemas.flatMap((s, i) => [i ? separator : "", ...typeOf(s)]);
  const name = shapeName(schema);
  if (name) return [html("a", { href: `#${name}`, onclick: () => (byId(name).open = true) }, name)];
  if (schema.anyOf ?? schema.oneOf) return join(schema.anyOf ?? schema.oneOf, " | ");
  if (schema.enum ?? schema.const) return [(schema.enum ?? [schema.const]).map(pretty).join(" | ")];
  if (schema.prefixItems) return ["[", ...join(schema.prefixItems, ", "), "]"];
  if (schema.items) return ["list of ", ...typeOf(schema.items)];
  return [schema.type ?? "any"];
}

function limitsOf(schema) {
  const all = Object.assign({}, ...(schema.anyOf ?? []), schema);
  const stated = Object.keys(LIMITS).filter((key) => (all[key] ?? "") !== "");
  return stated.map((key) => `${LIMITS[key]} ${JSON.stringify(all[key])}`).join(", ");
}

function fieldTable(fields) {
  const row = ({ name, schema = {}, required, description = schema.description }) =>
    html("tr", {},
      html("td", {}, html("code", {}, name), required === true && html("small.muted", {}, "required")),
      html("td", {}, typeOf(schema), html("small.muted", {}, limitsOf(schema))),
      html("td", {}, prose(description)));
  return fields.length > 0 && html("table.fields", {}, fields.map(row));
}

const fieldsOf = ({ properties = {}, required = [] }) =>
  Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));

function examplesOf(media, schema) {
  const named = Object.entries(media.examples ?? {}).map(([name, e]) => [e.summary ?? name, e.value]);
  return named.length ? named : (schema.examples ?? [{}]).map((value, i) => [`Example ${i + 1}`, value]);
}

/** The controls for a request's body, and a function that gives its content. */
function bodyEditor(type, media, schema) {
  if (!type.includes("json")) {
    const file = html("input", { type: "file", required: true, "aria-label": "Body" });
    return [[file], () => file.files[0]];
  }
  const examples = examplesOf(media, schema);
  const text = html("textarea", { rows: 8, spellcheck: "false", "aria-label": "Body" }, pretty(examples[0][1]));
  const choice = ([name, value]) =>
    html("button", { type: "button", onclick: () => (text.value = pretty(value)) }, name);
  return [[examples.length > 1 && html("div.actions", {}, examples.map(choice)), text], () => text.value];
}

function tryForm(method, path, parameters, body) {
  const [controls, content] = body ? bodyEditor(...body) : [[], () => undefined];
  const inputs = parameters.map(({ required }) => html("input", { required }));
  const output = html("div", { "aria-live": "polite" });

  async function request() {
    let url = `.${path}`;
    const [query, headers] = [new URLSearchParams(), body ? { "Content-Type": body[0] } : {}];
    parameters.forEach(({ name, in: place }, i) => {
      const { value } = inputs[i];
      if (place === "path") url = url.replace(`{${name}}`, encodeURIComponent(value));
      else if (value && place === "header") headers[name] = value;
      else if (value) query.set(name, value);
    });
    const response = await send(`${url}?${query}`, { method, headers, body: content() });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    const reply = isJson ? pretty(await response.json()) : await response.text();
    return [badge(response.status, response.ok ? "good" : "bad"), html("pre", {}, reply)];
  }
  const run = latest(request, (nodes) => fill(output, nodes), (error) => fill(output, warning(error.message)));
  const onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  return html("form", { onsubmit },
    html("div.parameters", {}, parameters.map(({ name }, i) => html("label", {}, name, inputs[i]))),
    controls, html("button.primary", {}, "Send"), output);
}

function route(shapes, path, method, { summary, description, parameters = [], requestBody, responses }) {
  const [type, media] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  const schema = media && (shapes[shapeName(media.schema ?? {})] ?? media.schema ?? {});
  const fields = [...parameters, ...(schema ? fieldsOf(schema) : [])];
  const reply = ([status, { description, content = {} }]) =>
    html("tr", {},
      html("td", {}, html("code", {}, status)),
      html("td", {}, Object.values(content).slice(0, 1).flatMap(({ schema }) => typeOf(schema))),
      html("td", {}, prose(description)));
  return html("details.route", {},
    html("summary", {}, badge(method, method === "GET" ? "busy" : "good"), html("code", {}, path), html("span.muted", {}, summary)),
    html("p", {}, prose(description)),
    fields.length > 0 && [html("h3", {}, "Request"), fieldTable(fields)],
    html("h3", {}, "Replies"), html("table.fields", {}, Object.entries(responses).map(reply)),
    html("h3", {}, "Try it on this service"),
    tryForm(method, path, parameters, media && [type, media, schema]));
}

function shape([name, schema]) {
  return html("details", { id: name },
    html("summary", {}, html("code", {}, name)),
    html("p", {}, prose(schema.description)),
    fieldTable(fieldsOf(schema)) || note(typeOf(schema)));
}

function reference({ info, paths, components }) {
  const shapes = components?.schemas ?? {};
  const groups = new Map();
  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(operations)) {
      const tag = operation.tags?.[0] ?? "Routes";
      groups.set(tag, [...(groups.get(tag) ?? []), route(shapes, path, method.toUpperCase(), operation)]);
    }
  }
  groups.set("Shapes", Object.entries(shapes).map(shape));
  fill(byId("version"), info.version);
  return [
    html("p", {}, prose(info.description ?? info.summary)),
    ...[...groups].map(([title, items]) => html("section.card", {}, html("h2", {}, title), items)),
  ];
}

fill(byId("reference"), await get("openapi.json").then(reference, (error) => warning(error.message)));
