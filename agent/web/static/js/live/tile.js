// One camera on the Live page: its picture, a box on each face, and each track's trace.

import { h, icon, keyedList, set, slot } from "../dom.js";
import { sentence, title } from "../format.js";
import { badge, busy } from "../ui.js";
import { Trace } from "./trace.js";

const LINGER_S = 20;
const TRACES = 3;
const STATES = { up: ["Live", "good"], starting: ["Connecting"], down: ["Down", "bad"], ended: ["Ended"] };

export function cameraBadge(state) {
  return badge(...(STATES[state] ?? [state]));
}

export function cameraTile({ id }) {
  const picture = h("img", { alt: `The picture from ${id}`, hidden: true });
  const [boxes, cover, state] = [h("div.boxes"), h("div.cover"), h("span")];
  const list = h("ul.traces");
  const idle = h("p.none");
  const tracks = h("div.tracks", list, idle);
  const screen = h("div.screen", picture, boxes, cover);
  const node = h("section.card.tile", h("header", h("h2", id), state), h("div.matte", screen), tracks);
  const showBoxes = keyedList(boxes, box, (track) => track.track);
  const showState = slot(state, cameraBadge);
  const showCover = slot(cover, coverFor);
  const traces = new Map();
  let lastS = null;

  function update(camera) {
    const [width, height] = camera.size ?? [16, 9];
    screen.style.setProperty("--aspect", width / height);
    showState(camera.state);
    showCover(camera);
    idle.textContent = camera.state === "up" ? "Nobody in view" : "Not watching";
    forget();
    picture.hidden = true;
    cover.hidden = false;
  }

  function forget() {
    for (const trace of traces.values()) trace.node.remove();
    traces.clear();
    showBoxes([]);
    lastS = null;
    idle.hidden = false;
  }

  function see(preview) {
    if (preview.media_time < lastS) forget(); // the camera has started again
    picture.src = preview.picture;
    picture.hidden = false;
    cover.hidden = true;
    showBoxes(preview.tracks);
    for (const track of preview.tracks) {
      if (!traces.has(track.track)) {
        traces.set(track.track, new Trace(lastS !== null));
        list.prepend(traces.get(track.track).node);
      }
      traces.get(track.track).add(preview.media_time, track);
    }
    lastS = preview.media_time;
    for (const [key, trace] of traces) {
      const goneS = lastS - trace.lastS;
      trace.node.classList.toggle("gone", goneS > 0);
      if (goneS > LINGER_S || (goneS > 0 && traces.size > TRACES)) {
        trace.node.remove();
        traces.delete(key);
      }
    }
    idle.hidden = traces.size > 0;
  }

  return { node, update, see };
}

function box() {
  const label = h("span");
  const node = h("div.box", label);
  const update = (track) => {
    const [left, top, width, height] = track.box.map((share) => `${100 * share}%`);
    set(node, { style: { left, top, width, height }, "data-outcome": track.state });
    node.classList.toggle("high", track.box[1] < 0.12);
    label.textContent = title(track.state, track.name);
  };
  return { node, update };
}

function coverFor({ state, cause }) {
  if (state === "up" || state === "starting") return busy("Waiting for a picture");
  const mend = h("a", { href: "#/cameras" }, "Check this camera");
  return [icon("warning"), h("p", sentence(cause ?? "the recording has ended")), mend];
}
