// The dialog in which a camera's zones are drawn.

import { api, path } from "../api.js";
import { fill, h } from "../dom.js";
import { button, choice, Dialog, toast } from "../ui.js";
import { Sketch } from "./sketch.js";

const KINDS = [
  ["ignore", "Ignore"],
  ["watch", "Watch only"],
];
const HOW = "Drag a rectangle, or click corner after corner and then the first again. Arrow keys move a corner.";
const MEANING =
  "A face in an ignored zone never counts: a pavement, a television. With a watched zone, only faces in it count.";

export function editZones(camera, onChange) {
  const dialog = new Dialog({ wide: true });
  const address = path`api/cameras/${camera.id}`;
  const zones = KINDS.flatMap(([kind]) => camera[kind].map((corners) => ({ kind, corners: structuredClone(corners) })));
  const list = h("ol.zones");
  const sketch = new Sketch(zones, describe);
  const missing = h("p.cover", { hidden: true }, "The camera gives no picture just now.");
  const onerror = () => ([picture.hidden, missing.hidden] = [true, false]);
  const picture = h("img", { src: `${address}/picture`, alt: `The picture from ${camera.id}`, onerror });
  const [width, height] = camera.size ?? [16, 9];

  function describe() {
    fill(list, zones.map(row));
  }

  function row(zone, index) {
    const kind = choice(KINDS, zone.kind);
    kind.setAttribute("aria-label", `Zone ${index + 1}`);
    kind.onchange = () => {
      zone.kind = kind.value;
      sketch.draw();
    };
    const remove = () => {
      sketch.remove(zone);
      add.focus();
    };
    const cross = button("", remove, { kind: "quiet", symbol: "close", "aria-label": `Remove zone ${index + 1}` });
    return h("li", h("span.number", index + 1), kind, cross);
  }

  async function submit() {
    sketch.finish();
    const ofKind = ([kind]) => [kind, zones.filter((zone) => zone.kind === kind).map((zone) => zone.corners)];
    await api(address, { method: "PATCH", json: Object.fromEntries(KINDS.map(ofKind)) });
    dialog.close();
    toast("The zones are saved.");
    onChange();
  }

  const add = button("Add a rectangle", () => sketch.addRectangle(), { symbol: "plus" });
  const canvas = h("div.screen.canvas", picture, missing, sketch.node);
  canvas.style.setProperty("--aspect", width / height);
  describe();
  const body = [h("p.muted", HOW), canvas, list, h("p.hint", MEANING)];
  dialog.show(`Zones of ${camera.id}`, body, { main: "Save", submit, others: add });
}
