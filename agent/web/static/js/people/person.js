// One person: their photos, what those cover, their terms, and renaming, exporting and forgetting them.

import { api } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { counted, date } from "../format.js";
import { busy, button, confirm, Dialog, empty, face, facts, failure, field, notice, toast } from "../ui.js";
import { enrol, lookAlikeWarning } from "./enrol.js";
import { POSES, poseList } from "./poses.js";
import { termsBadge, termsFields } from "./terms.js";

export async function page({ id, signal, reload }) {
  const address = `api/people/${id}`;
  const everyone = h("a.back", { href: "#/people" }, icon("back"), "People");
  let person, portraits;
  try {
    [person, portraits] = await Promise.all([api(address, { signal }), api(`${address}/portraits`, { signal })]);
  } catch (error) {
    if (error.status !== 404) throw error;
    return [everyone, empty("person", "This person is not enrolled", "They may have been forgotten.")];
  }
  const [warning, coverage] = [h("div"), h("div.coverage", busy("Looking at the photos"))];
  const photos = new Map(portraits.map((portrait) => [portrait.id, photo(portrait, reload)]));
  api(`${address}/review`, { signal }).then(
    (review) => {
      fill(warning, lookAlikeWarning(review.look_alikes));
      fill(coverage, coverageOf(Object.values(review.poses)));
      for (const [key, pose] of Object.entries(review.poses)) photos.get(Number(key))?.caption.append(POSES[pose]);
    },
    (error) => fill(coverage, failure(error)),
  );
  const add = button("Add photos", () => enrol({ person, onChange: reload }), { kind: "primary", symbol: "plus" });
  const visits = h("a.button", { href: `#/visits?person=${id}` }, "See visits");
  const name = h("div.identity", face(`${address}/picture`), h("div", h("h1", person.name), termsBadge(person)));
  const grid = h(
    "ul.photos",
    [...photos.values()].map((each) => each.node),
  );
  return [
    everyone,
    h("div.heading", name, h("div.actions", visits, add)),
    person.expired && notice("bad", "Their enrolment has expired, so they are not recognised. Edit it to renew it."),
    warning,
    h(
      "div.profile",
      h("section.card", h("header", h("h2", counted(portraits.length, "photo"))), h("div.inside", coverage, grid)),
      h("div.stack", details(person, address, reload), privacy(person, address)),
    ),
  ];
}

function coverageOf(poses) {
  const complete = ["front", "left", "right"].every((pose) => poses.includes(pose));
  const advice = "Photos from the front and both sides let more visits be named. Standing at a camera covers them.";
  return [poseList(poses), !complete && h("p.hint", advice)];
}

function photo({ id, source }, onChange) {
  const remove = () =>
    confirm("Remove this photo?", `It came from ${source}, and will no longer be compared.`, "Remove", async () => {
      await api(`api/portraits/${id}`, { method: "DELETE" });
      onChange();
    });
  const caption = h("small");
  const cross = button("", remove, { symbol: "close", "aria-label": `Remove the photo from ${source}` });
  return { caption, node: h("li", { title: source }, face(`api/portraits/${id}`), caption, cross) };
}

function details(person, address, onChange) {
  const list = facts({
    Enrolled: date(person.enrolled),
    Consent: person.consent ?? "Not noted",
    "Recognised until": person.expires ? date(person.expires) : "No end",
  });
  const change = button("Edit", () => edit(person, address, onChange), { kind: "quiet" });
  return h("section.card", h("header", h("h2", "Details"), change), h("div.inside", list));
}

function edit(person, address, onChange) {
  const dialog = new Dialog();
  const name = h("input", { value: person.name, required: true, autofocus: true, autocomplete: "off" });
  const terms = termsFields(person);
  const submit = async () => {
    await api(address, { method: "PATCH", json: { name: name.value, ...terms.changes() } });
    dialog.close();
    onChange();
  };
  dialog.show("Edit details", [field("Name", name), terms.node], { main: "Save", submit });
}

function privacy(person, address) {
  const consequence = "Their photos, visits and events are erased for good. Backups that you made still hold them.";
  const forget = () =>
    confirm(`Forget ${person.name}?`, consequence, "Forget for good", async () => {
      await api(address, { method: "DELETE" });
      location.hash = "#/people";
      toast("They are forgotten.");
    });
  const actions = h(
    "div.actions",
    h("a.button", { href: `${address}/export`, download: true }, icon("download"), "Export"),
    button("Forget", forget, { kind: "risky" }),
  );
  const about = h("p.muted", "Download all that is held on them, or erase it.");
  return h("section.card", h("header", h("h2", "Their data")), h("div.inside", about, actions));
}
