// People: everyone who is enrolled.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { button, empty, face, heading } from "../ui.js";
import { enrol } from "./enrol.js";
import { termsBadge } from "./terms.js";

const SEARCH_FROM = 12;
const MOST_SHOWN = 120;

export async function page({ query, signal, reload }) {
  const people = await api("api/people", { signal });
  const start = () => enrol({ people, onChange: reload });
  const add = () => button("Add a person", start, { kind: "primary", symbol: "plus" });
  if (query.has("add")) {
    history.replaceState(null, "", "#/people");
    start();
  }
  if (!people.length) {
    const advice = "Doorward names only the people whom you add, with their consent. A few photos are enough.";
    return [heading("People"), empty("people", "Nobody is enrolled yet", advice, add())];
  }
  const [grid, rest] = [h("ul.people"), h("p.none", { role: "status" })];
  const show = (text) => {
    const found = people.filter((person) => plain(person.name).includes(plain(text)));
    fill(grid, found.slice(0, MOST_SHOWN).map(card));
    fill(rest, !found.length && "Nobody has that name.");
    if (found.length > MOST_SHOWN) fill(rest, `${found.length - MOST_SHOWN} more: search to find them.`);
  };
  const oninput = (event) => show(event.target.value);
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search by name", oninput });
  show("");
  return [heading("People", people.length >= SEARCH_FROM && search, add()), grid, rest];
}

function plain(text) {
  return text.trim().normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

function card(person) {
  const who = h("span.who", h("strong", person.name), h("small", counted(person.portraits, "photo")));
  const picture = face(`api/people/${person.id}/picture`);
  return h("li", h("a.card", { href: `#/people/${person.id}` }, picture, who, termsBadge(person)));
}
