// The Ask panel: complete a fact, or check one.

import { ask } from "./api.js";
import { claimRow, refusal } from "./claims.js";
import { badge, byId, fill, html, latest, note, when } from "./dom.js";
import { NameBox } from "./names.js";

const TONES = { known: "good", likely: "good", denied: "bad", unlikely: "bad" };

const boxes = {
  head: new NameBox(byId("head"), "entities"),
  relation: new NameBox(byId("relation"), "relations"),
  tail: new NameBox(byId("tail"), "entities"),
};
let question = null;

const show = (nodes) => fill(byId("answers"), nodes);
const answer = latest(load, show, (error) => show(refusal(error, useName)));

async function load() {
  if (question.head && question.tail) return verdict(await ask("check", question));
  if (!question.head && !question.tail) throw new Error("Give a head or a tail.");
  return completion(await ask("complete", { ...question, explain: true }));
}

function useName(offer, { code, name }) {
  const sides = code.endsWith("relation") ? ["relation"] : ["head", "tail"];
  const asked = sides.filter((side) => question[side]);
  boxes[asked.find((side) => question[side].normalize() === name) ?? asked[0]].set(offer);
  byId("question").requestSubmit();
}

function completion({ answers, query, confident, model }) {
  const missing = "head" in query ? "tail" : "head";
  const row = ({ entity, label, known, basis, probability, evidence, expires_at }, index) => {
    const status = expires_at ? `seen, until ${when(expires_at)}` : "known";
    return claimRow({
      title: [html("bdi", { title: entity }, label), known ? badge(status, "good") : badge(basis)],
      probability,
      evidence,
      fact: { ...query, [missing]: entity },
      modes: known ? ["deny"] : ["add", "deny"],
      open: index === 0,
    });
  };
  return [
    !confident && html("p.caution", {}, "No answer is likely. A robot should say that it does not know."),
    model === null && note("There is no model yet, so answers come from stored facts, rules and classes alone."),
    html("ol.claims", {}, answers.map(row)),
  ];
}

function verdict({ verdict, probability, basis, evidence, query }) {
  const row = claimRow({
    title: ["This statement is", badge(verdict, TONES[verdict]), basis && basis !== "stored" && badge(basis)],
    probability: verdict === "unknown" && !evidence.length ? null : probability,
    evidence,
    fact: query,
    modes: { known: ["deny"], denied: ["add"] }[verdict] ?? ["add", "deny"],
    open: true,
  });
  return html("ol.claims", {}, row);
}

byId("question").addEventListener("submit", (event) => {
  event.preventDefault();
  question = { head: boxes.head.name, relation: boxes.relation.name, tail: boxes.tail.name };
  answer();
});

export const refreshAnswers = () => question && answer();
