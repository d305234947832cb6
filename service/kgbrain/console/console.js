import { refreshAnswers } from "./ask.js";
import { refreshStatus } from "./status.js";
import { refreshSuggestions } from "./suggestions.js";

const POLL_MILLISECONDS = 2000;

for (const change of ["facts-changed", "model-changed", "key-changed"]) {
  for (const refresh of [refreshAnswers, refreshSuggestions, refreshStatus]) {
    document.addEventListener(change, () => refresh());
  }
}

async function poll() {
  if (!document.hidden) await refreshStatus();
  setTimeout(poll, POLL_MILLISECONDS);
}

refreshSuggestions();
poll();
