// Visits: the timeline, its filters and its export. The filters live in the address, so a search can be bookmarked.

import { api, poll } from "../api.js";
import { fill, h, icon, keyedList, slot } from "../dom.js";
import { day, isoDay, midnight } from "../format.js";
import { button, choice, empty, failure, field, heading } from "../ui.js";
import { visitRow } from "./row.js";

const EVERY_MS = 2000;
const OUTCOMES = [
  ["", "Any"],
  ["identified", "Named"],
  ["unknown", "Unknown"],
  ["unsure", "Unsure"],
];

export async function page({ query, signal }) {
  const [timeline, nothing, trouble] = [h("div.timeline"), h("div"), h("div")];
  const exporter = h("a.button", { download: true }, icon("download"), "Export CSV");
  const older = button("Show older visits", () => report(extend()), { class: "more" });
  const showDays = keyedList(timeline, () => daySection(refresh));
  const showNothing = slot(nothing, (why) => why && nothingFound(why === "filtered"));
  let pages = [];
  let turn = 0;

  async function fetchPage(cursor) {
    const search = searchFor(query);
    if (cursor) search.set("page", cursor);
    return api(`api/visits?${search}`, { signal });
  }

  /** Only the latest of overlapping loads is shown. */
  async function load(have, count) {
    const mine = ++turn;
    const loaded = [...have];
    while (loaded.length < count && loaded.at(-1)?.next !== null) loaded.push(await fetchPage(loaded.at(-1)?.next));
    if (mine !== turn) return;
    pages = loaded;
    const visits = pages.flatMap((each) => each.visits);
    showDays([...Map.groupBy(visits, (visit) => isoDay(visit.started))].map(([id, visits]) => ({ id, visits })));
    showNothing(!visits.length && (query.size ? "filtered" : "all"));
    older.hidden = !pages.at(-1).next;
    exporter.href = `api/visits.csv?${searchFor(query)}`;
    fill(trouble);
  }

  function refresh() {
    return load([], Math.max(1, pages.length));
  }

  let reporting = 0;
  const extend = () => load(pages, pages.length + 1);

  async function report(work) {
    reporting++;
    await work.catch((error) => fill(trouble, failure(error)));
    reporting--;
  }

  function filter(key, value) {
    if (value) query.set(key, value);
    else query.delete(key);
    history.replaceState(null, "", query.size ? `#/visits?${query}` : "#/visits");
    report(load([], 1));
  }

  const [people, status] = await Promise.all([
    api("api/people", { signal }),
    api("api/status", { signal }),
    poll(EVERY_MS, signal, async () => reporting || pages.length > 1 || refresh()),
  ]);
  return [
    heading("Visits", exporter),
    filters(query, people, status.cameras, filter),
    trouble,
    timeline,
    nothing,
    older,
  ];
}

function searchFor(query) {
  const search = new URLSearchParams([...query].filter(([key]) => ["person", "camera", "outcome"].includes(key)));
  if (query.has("from")) search.set("since", midnight(query.get("from")).toJSON());
  if (query.has("to")) search.set("before", midnight(query.get("to"), 1).toJSON());
  return search;
}

function filters(query, people, cameras, onChange) {
  const names = new Set([...cameras.map((camera) => camera.id), ...query.getAll("camera")]);
  const dayField = (key) => h("input", { type: "date", value: query.get(key), max: "9999-12-30" });
  const controls = {
    person: ["Person", choice([["", "Anyone"], ...people.map((each) => [each.id, each.name])], query.get("person"))],
    camera: ["Camera", choice([["", "All"], ...[...names].map((name) => [name, name])], query.get("camera"))],
    outcome: ["Outcome", choice(OUTCOMES, query.get("outcome"))],
    from: ["From", dayField("from")],
    to: ["To", dayField("to")],
  };
  const fields = Object.entries(controls).map(([key, [label, control]]) => {
    control.onchange = () => onChange(key, control.value);
    return field(label, control);
  });
  return h("div.filters", { role: "search" }, fields);
}

function daySection(onChange) {
  const [name, list] = [h("h2"), h("ol.visits.card")];
  const showVisits = keyedList(list, () => visitRow(onChange));
  const update = ({ visits }) => {
    fill(name, day(visits[0].started));
    showVisits(visits);
  };
  return { node: h("section", name, list), update };
}

function nothingFound(filtered) {
  if (!filtered) {
    const live = h("a.button", { href: "#/live" }, "Watch the cameras");
    return empty("visits", "No visits yet", "Walk past a camera, and the visit will appear here.", live);
  }
  const clear = h("a.button", { href: "#/visits" }, "Clear the filters");
  return empty("visits", "No visit matches", "Try other dates, or fewer filters.", clear);
}
