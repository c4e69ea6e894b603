// One visit: why it got its verdict, and saying that it was not them.

import { api } from "../api.js";
import { h } from "../dom.js";
import { clockWithSeconds, counted, day, percent, title } from "../format.js";
import { button, Dialog, face, facts, toast } from "../ui.js";
import { stay, visitFace } from "./row.js";

const STEPS = {
  appeared: () => "A face appeared",
  identified: (event) => `Named ${event.person?.name ?? "someone who has been forgotten"}`,
  unknown: () => "Found to be nobody who is enrolled",
  retracted: (event) => `Verdict withdrawn: ${event.reason}`,
  left: () => "Left",
};

export function openVisit(id, onChange) {
  const dialog = new Dialog();
  dialog.show("Visit", [], { cancel: null });
  dialog.attempt(async () => explain(dialog, await api(`api/visits/${id}`), onChange));
}

function explain(dialog, { visit, closest_portrait: portrait, events }, onChange) {
  const { faces, posterior, gsim } = visit.evidence;
  const pictures = [
    visit.has_thumbnail && figure(visitFace(visit), "At the camera"),
    portrait && figure(face(`api/portraits/${portrait}`), "Closest enrolled photo"),
  ];
  const evidence = facts({
    "Faces weighed": faces,
    "Before G-SIM": percent(posterior),
    "G-SIM score": gsim === null ? "Not run" : gsim.toFixed(2),
    Probability: visit.probability === null ? "–" : percent(visit.probability),
  });
  const steps = events.map((event) => h("li", h("time", clockWithSeconds(event.time)), STEPS[event.type](event)));
  const wrong = button("That was not them", () => correct(dialog, visit, portrait, onChange), { kind: "risky" });
  dialog.show(
    title(visit.outcome, visit.person?.name),
    [
      h("p.muted", `${day(visit.started)} · ${visit.camera} · ${stay(visit)}`),
      pictures.some(Boolean) && h("div.pair", pictures),
      h("p", grounds(visit)),
      !visit.withdrawn && evidence,
      h("ol.steps", steps),
    ],
    { cancel: "Done", others: visit.person && wrong },
  );
}

function figure(picture, caption) {
  return h("figure", picture, h("figcaption", caption));
}

function grounds({ person, outcome, withdrawn, evidence }) {
  const faces = counted(evidence.faces, "face");
  if (person) {
    const gsim = evidence.gsim === null ? "" : " G-SIM then compared them as a set: above 0 is more alike than chance.";
    return `The ${faces} seen fitted this person far better than anyone else enrolled, or a stranger.${gsim}`;
  }
  if (withdrawn === "corrected") return "This visit was named wrongly, and has been corrected.";
  if (withdrawn) return "The person whom this visit named has been forgotten.";
  if (outcome === "unknown") return `The ${faces} seen fitted a stranger far better than anyone enrolled.`;
  const advice = "If this is someone enrolled, add photos of them from this camera.";
  return `The ${faces} seen gave too little evidence for a verdict. ${advice}`;
}

function correct(dialog, visit, portrait, onChange) {
  const submit = async () => {
    await api(`api/visits/${visit.id}/correction`, { method: "POST" });
    await onChange();
    if (portrait) return offerRemoval(dialog, visit.person, portrait);
    dialog.close();
    toast("The visit is corrected.");
  };
  const consequence = "The name and the picture are taken out of this visit and its events. This cannot be undone.";
  dialog.show(`Not ${visit.person.name}?`, h("p", consequence), { main: "Correct the visit", kind: "danger", submit });
}

function offerRemoval(dialog, person, portrait) {
  const submit = async () => {
    await api(`api/portraits/${portrait}`, { method: "DELETE" });
    dialog.close();
    toast("The photo is removed.");
  };
  const body = [
    h("p", `The visitor was closest to this photo of ${person.name}. If it is poor, or of someone else, remove it.`),
    h("div.pair", figure(face(`api/portraits/${portrait}`), "Closest enrolled photo")),
  ];
  dialog.show("The visit is corrected", body, { main: "Remove this photo", kind: "danger", submit, cancel: "Keep it" });
}
