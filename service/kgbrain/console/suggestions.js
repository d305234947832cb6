// The Suggestions panel: the likeliest missing facts, to confirm or deny.

import { read } from "./api.js";
import { claimRow, refusal } from "./claims.js";
import { byId, fill, html, latest, note } from "./dom.js";
import { NameBox } from "./names.js";

const about = new NameBox(byId("entity"), "entities", () => refreshSuggestions());
const show = (nodes) => fill(byId("suggestions"), nodes);

function list({ suggestions, model }) {
  if (!suggestions.length) return note(model ? "Nothing seems to be missing." : "There is no model yet.");
  const row = ({ text, probability, evidence, ...fact }) =>
    claimRow({ title: text, probability, evidence, fact, modes: ["add", "deny"] });
  return html("ol.claims", {}, suggestions.map(row));
}

function useName(offer) {
  about.set(offer);
  refreshSuggestions();
}

export const refreshSuggestions = latest(
  () => read("suggestions", { limit: 5, ...(about.name && { entity: about.name }) }),
  (reply) => show(list(reply)),
  (error) => show(refusal(error, useName)),
);

byId("about").addEventListener("submit", (event) => {
  event.preventDefault();
  refreshSuggestions();
});
byId("entity").addEventListener("input", () => about.name || refreshSuggestions());
