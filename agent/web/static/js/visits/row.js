// One visit in a list.

import { fill, h, icon, set } from "../dom.js";
import { clock, duration, percent, title } from "../format.js";
import { badge, face } from "../ui.js";

export function visitFace(visit) {
  const symbol = visit.outcome === "unsure" ? "question" : "person";
  return face(visit.has_thumbnail && `api/visits/${visit.id}/thumbnail`, symbol);
}

export function stay({ started, ended }) {
  return ended ? duration((new Date(ended) - new Date(started)) / 1000) : "here now";
}

/** For `keyedList`. `onChange` is called after a correction. */
export function visitRow(onChange) {
  let id;
  const onclick = async () => (await import("./detail.js")).openVisit(id, onChange);
  const row = h("button.visit", { type: "button", onclick });
  const update = (visit) => {
    id = visit.id;
    set(row, { "data-outcome": visit.outcome });
    fill(
      row,
      h("time", { datetime: visit.started }, clock(visit.started)),
      visitFace(visit),
      h(
        "span.who",
        h("strong", title(visit.outcome, visit.person?.name)),
        h("small", `${visit.camera} · ${stay(visit)}`),
      ),
      verdict(visit),
      icon("forward"),
    );
  };
  return { node: h("li", row), update };
}

function verdict(visit) {
  if (visit.person) return badge(percent(visit.probability), "good");
  if (visit.withdrawn) return badge(visit.withdrawn === "corrected" ? "Corrected" : "Erased");
  return visit.outcome === "unknown" && badge("Not enrolled", "warn");
}
