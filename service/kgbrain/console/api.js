// Requests to the service, with the API key. The key lasts as long as the browser tab.

import { byId, html } from "./dom.js";

const KEY = "kgbrain-api-key";
let keyPrompt = null;
let keyDeclined = false;
let revision = 0; // of this page's newest write

/** Resolves to whether a key was entered. Requests that fail together share one prompt. */
function askForKey(reason) {
  keyPrompt ??= new Promise((resolve) => {
    const input = html("input", { id: "key-input", type: "password", pattern: "[ -~]*" });
    const save = () => {
      sessionStorage.setItem(KEY, input.value.trim());
      dialog.returnValue = "saved";
    };
    const closed = () => {
      dialog.remove();
      keyPrompt = null;
      keyDeclined = dialog.returnValue !== "saved";
      resolve(!keyDeclined);
    };
    const dialog = html("dialog.card", { onclose: closed },
      html("form", { method: "dialog", onsubmit: save },
        html("p", {}, reason),
        html("div.field", {}, html("label", { for: "key-input" }, "API key"), input),
        html("div.actions", {},
          html("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
          html("button.primary", { value: "saved" }, "Use this key"))));
    document.body.append(dialog);
    dialog.showModal();
  });
  return keyPrompt;
}

byId("key").addEventListener("click", async () => {
  if (await askForKey("The key is kept until this tab closes.")) {
    document.dispatchEvent(new Event("key-changed"));
  }
});

/** `fetch`, asking for a key and trying again when the service wants one. */
export async function send(url, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const response = await fetch(url, { ...options, headers }).catch(() => {
      throw new Error("The service cannot be reached.");
    });
    if (response.status !== 401 || keyDeclined) return response;
    if (key !== sessionStorage.getItem(KEY)) continue; // entered while this was in flight
    const reason = key ? "That key was refused." : "This service needs an API key.";
    if (!(await askForKey(reason))) return response;
  }
}

/** The reply's JSON. A refusal is thrown as an Error whose `problem` is the problem document. */
async function call(url, options) {
  const response = await send(url, options);
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  const message = reply?.detail ?? `The service answered ${response.status}.`;
  throw Object.assign(new Error(message), { problem: reply });
}

export const get = (path) => call(path);

export const post = (path, body) =>
  call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

/** `read` and `ask` see this page's own writes, whichever replica answers. */
export const read = (path, query) =>
  get(`${path}?${new URLSearchParams({ ...query, min_revision: revision })}`);

export const ask = (path, question) => post(path, { ...question, min_revision: revision });

export async function write(mode, { head, relation, tail }) {
  const triples = [{ head, relation, tail, source: "console" }];
  revision = Math.max(revision, (await post("triples", { mode, triples })).revision);
  document.dispatchEvent(new Event("facts-changed"));
}
