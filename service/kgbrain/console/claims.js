// A fact that may be true, as answers and suggestions both show it.

import { write } from "./api.js";
import { fill, html, percent, warning } from "./dom.js";
import { drawReason } from "./graph.js";

const DRAWN = ["path", "star", "class", "rule"];
const BUTTONS = { add: ["Confirm", "good"], deny: ["Deny", "bad"] };

/** A row that opens on its reasons. `modes` are the writes that it offers. */
export function claimRow({ title, probability, fact, evidence, modes, open = false }) {
  const reasons = html("div.reasons");
  const explain = () => reasons.hasChildNodes() || fill(reasons, evidence.map((e) => reason(e, fact)));
  const known = probability !== null;
  const summary = html("summary", {},
    html("span.title", {}, title),
    known && html("progress", { value: probability, "aria-label": "probability" }),
    known && html("span.share", {}, percent(probability)));
  const row = html("li.claim", {}, html("details", { open, ontoggle: explain }, summary, reasons));
  row.append(verdictButtons(row, fact, modes));
  return row;
}

function reason({ kind, facts, text }, { head, relation, tail }) {
  const figure = html("figure", {}, html("figcaption", {}, text));
  if (DRAWN.includes(kind) && facts.length) {
    drawReason(facts, [head, relation, tail], text).then((graph) => figure.prepend(graph));
  }
  return figure;
}

function verdictButtons(row, fact, modes) {
  const record = async (mode) => {
    buttons.disabled = true;
    row.querySelector(".problem")?.remove();
    try {
      await write(mode, fact);
    } catch (error) {
      row.append(warning(error.message));
      buttons.disabled = false;
    }
  };
  const button = (mode) => {
    const [text, tone] = BUTTONS[mode];
    return html(`button.${tone}`, { onclick: () => record(mode) }, text);
  };
  const buttons = html("fieldset.actions", {}, modes.map(button));
  return buttons;
}

/** A refusal, with a button for each name that it offers instead. */
export function refusal({ message, problem }, choose) {
  const offers = problem?.candidates?.length
    ? problem.candidates
    : (problem?.suggestions ?? []).map((id) => ({ id, label: id }));
  const button = (offer) =>
    html("button.offer", { onclick: () => choose(offer, problem) },
      offer.label, offer.text ? html("small.muted", {}, offer.text) : null);
  return [warning(message), html("div.offers", {}, offers.map(button))];
}
