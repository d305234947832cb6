// The graph's size, retraining, and the models with their quality.

import { get, post } from "./api.js";
import { badge, byId, count, fill, html, latest, note, warning, when } from "./dom.js";

const TONES = { promoted: "good", failed: "bad" };
const mrr = (value) => value?.toFixed(3) ?? "–";
const cases = (facts) => facts !== undefined && html("small.muted", {}, `on ${facts.toLocaleString("en")} facts`);

const shown = {};

export const refreshStatus = latest(
  () => Promise.all([get("stats"), ...["retrain", "models"].map((path) => get(path).catch(failure))]),
  ([stats, status, versions]) => {
    const size = [count(stats.facts, "fact"), count(stats.entities, "entity", "entities"), count(stats.relations, "relation")];
    fill(byId("stats"), size.join(" · "));
    redraw("retraining", status, retraining);
    redraw("models", versions, models);
    byId("retrain").disabled = status.state !== "idle";
    if ("model" in shown && shown.model !== stats.model) document.dispatchEvent(new Event("model-changed"));
    shown.model = stats.model;
  },
  (error) => fill(byId("stats"), badge(error.message, "bad")),
);

const failure = (error) => ({ error: error.message });

/** Only on a change, so that polling takes away neither focus nor a selection. */
function redraw(id, reply, draw) {
  const content = JSON.stringify(reply);
  if (shown[id] !== content) fill(byId(id), reply.error ? warning(reply.error) : draw(reply));
  shown[id] = content;
}

function retraining({ state, progress, pending_changes, last }) {
  const left = progress?.seconds_left ? `, about ${Math.ceil(progress.seconds_left)} s left` : "";
  const running = progress && progress.stage + left;
  return [
    html("p.status", {},
      badge(state, state === "idle" ? "plain" : "busy"),
      running || `${count(pending_changes, "change")} since the last run`),
    progress && html("progress", { value: progress.fraction, "aria-label": "retraining" }),
    last && html("p.status", {}, badge(last.outcome, TONES[last.outcome]), html("span", {}, last.reason)),
  ];
}

function models({ models }) {
  if (!models.length) return note("No model has been trained yet.");
  const activate = (id) => () => act(`models/${encodeURIComponent(id)}/activate`);
  const row = ({ id, created_at, facts, quality, active, pinned, verified }) =>
    html("tr", {},
      html("td", { title: id }, when(created_at), verified === false && html("small.muted", {}, "unverified")),
      html("td.number", {}, facts.toLocaleString("en")),
      html("td.number", {}, mrr(quality.valid_mrr), cases(quality.valid_facts)),
      html("td.number", {}, active
        ? badge(pinned ? "pinned" : "serving", "good")
        : html("button", { onclick: activate(id), title: "Serve this model and pin it" }, "Activate")));
  const columns = [
    html("th", {}, "Trained"),
    html("th.number", {}, "Facts"),
    html("th.number", { title: "Mean reciprocal rank on held-out facts" }, "MRR"),
    html("td"),
  ];
  return html("table", {}, html("thead", {}, html("tr", {}, columns)), html("tbody", {}, models.map(row)));
}

async function act(path) {
  fill(byId("model-problem"));
  await post(path).catch((error) => fill(byId("model-problem"), warning(error.message)));
  await refreshStatus();
}

byId("retrain").addEventListener("click", () => act("retrain"));
