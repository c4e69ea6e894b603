// Enrolling: who it is, then photos or a camera, then a verdict on each photo.

import { api } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { counted, sentence } from "../format.js";
import { button, choice, Dialog, field, notice, toast } from "../ui.js";
import { sit } from "./sitting.js";
import { termsFields } from "./terms.js";

// The daemon's limits. It would refuse too, but only after the wait, and a browser may not show its answer.
const MAX_FILES = 200;
const MAX_MEGABYTES = 256;
const VERDICTS = { enrolled: ["good", "check"], skipped: [null, "dash"], refused: ["bad", "close"] };

/** With `person`, adds to them. Otherwise `people` are those whose names are taken. */
export async function enrol({ person, people = [], onChange }) {
  const dialog = new Dialog();
  const title = person ? `Add photos of ${person.name}` : "Add a person";
  const name = h("input", { value: person?.name, required: true, autofocus: true, autocomplete: "off" });
  const taken = h("div");
  const terms = termsFields();
  const files = filePicker();
  const camera = choice([]);
  const atCamera = h("div", { hidden: true });
  const ways = waySwitch({ "Photos or a clip": files.node, "Stand at a camera": atCamera });
  const who = person ? [] : [field("Name", name), taken, terms.node];

  name.oninput = () => {
    const other = people.find((each) => each.name.toLowerCase() === name.value.trim().toLowerCase());
    fill(taken, other && notice("warn", `${other.name} is enrolled already. This adds to their photos.`));
  };

  async function submit() {
    const form = { name: name.value, ...terms.changes() };
    const result = await (atCamera.hidden ? upload(dialog, form, files.chosen()) : pose(form));
    report(dialog, result, ask);
    if (dialog.signal.aborted && result.added) toast(`It was too late to cancel: ${result.name} has the new photos.`);
    if (result.person) onChange();
  }

  async function pose(form) {
    if (!camera.value) throw new Error("no camera is giving a picture");
    try {
      return await sit(dialog, camera.value, form);
    } catch (error) {
      ask();
      throw error;
    }
  }

  function ask() {
    dialog.show(title, [who, ways, files.node, atCamera], { main: "Enrol", submit });
  }

  ask();
  const { cameras } = await api("api/status");
  const up = cameras.filter((each) => each.state === "up");
  fill(
    camera,
    up.map((each) => h("option", { value: each.id }, each.id)),
  );
  const how = "Stand alone in front of it, and follow the prompts. It takes about 15 seconds.";
  const mend = h("a", { href: "#/cameras" }, "Add or check a camera");
  fill(atCamera, up.length ? field("Camera", camera, how) : notice("warn", "No camera is giving a picture. ", mend));
}

export function lookAlikeWarning(names) {
  const advice =
    "Doorward may be unsure between them. If they are one person, forget one; if not, add more photos of each.";
  return (
    names.length > 0 && notice("warn", h("strong", `Looks like ${new Intl.ListFormat("en").format(names)}. `), advice)
  );
}

/** Radio buttons that each show one of the panels. */
function waySwitch(panels) {
  const option = ([label, panel]) => {
    const onchange = () => Object.values(panels).forEach((each) => (each.hidden = each !== panel));
    return h("label", h("input", { type: "radio", name: "way", checked: !panel.hidden, onchange }), label);
  };
  return h("div.segments", { role: "radiogroup", "aria-label": "Enrol from" }, Object.entries(panels).map(option));
}

function filePicker() {
  const input = h("input", { type: "file", multiple: true, accept: "image/*,video/*,.heic,.heif,.mkv" });
  const [headline, detail] = [h("strong"), h("small")];
  const node = h("label.drop", input, icon("upload"), headline, detail);
  const chosen = () => [...input.files];
  const describe = () => {
    const names = chosen().map((file) => file.name);
    fill(headline, names.length ? `${counted(names.length, "file")} chosen` : "Drop photos or a clip, or choose them");
    fill(detail, names.slice(0, 8).join(", ") || "Three to ten, from different sides, work best.");
  };
  input.onchange = describe;
  node.ondragover = () => node.classList.add("over");
  node.ondragleave = () => node.classList.remove("over");
  node.ondrop = (event) => {
    node.classList.remove("over");
    input.files = event.dataTransfer.files;
    describe();
  };
  describe();
  return { node, chosen };
}

async function upload(dialog, form, files) {
  if (!files.length) throw new Error("choose at least one photo or clip");
  if (files.length > MAX_FILES || files.reduce((bytes, file) => bytes + file.size, 0) > MAX_MEGABYTES * 2 ** 20) {
    throw new Error(`send at most ${MAX_FILES} files and ${MAX_MEGABYTES} MB at a time`);
  }
  const body = new FormData();
  for (const [key, value] of Object.entries(form)) body.append(key, value);
  for (const file of files) {
    // A folder that was dropped looks like a file until it is read.
    await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        throw new Error(`${file.name} cannot be read: if it is a folder, choose the photos in it`);
      });
    body.append("files", file);
  }
  dialog.wait(`Looking at ${counted(files.length, "file")}`);
  return api("api/enrolments", { method: "POST", body });
}

function report(dialog, { person, added, verdicts, look_alikes }, again) {
  const line = ({ source, outcome, reason }) => {
    const [tone, symbol] = VERDICTS[outcome];
    const words = h("span.who", h("strong", source), h("small", sentence(`${outcome}: ${reason}`)));
    return h("li", h("span.emblem", { "data-tone": tone }, icon(symbol)), words);
  };
  const body = [lookAlikeWarning(look_alikes), h("ul.verdicts", verdicts.map(line))];
  if (!added) return dialog.show("No photo was added", body, { cancel: "Close", others: button("Try again", again) });
  const done = () => {
    dialog.close();
    location.hash = `#/people/${person.id}`;
  };
  dialog.show(`Added ${counted(added, "photo")} of ${person.name}`, body, { main: "Done", submit: done, cancel: null });
}
