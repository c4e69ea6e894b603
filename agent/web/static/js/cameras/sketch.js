// Drawing polygons over a picture, by pointer or keyboard. A corner is [x, y], in fractions of the picture.

import { fill, h, set, svg } from "../dom.js";

const DRAG_PX = 12;
const STEP = 0.01;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Sketch {
  #zones;
  #onListChange;
  #draft = [];
  #shapes = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  #numbers = h("div");
  #handles = h("div");

  /** It edits `zones`, a list of `{kind, corners}`, in place. */
  constructor(zones, onListChange) {
    this.#zones = zones;
    this.#onListChange = onListChange;
    const onpointerdown = (event) => this.#begin(event);
    this.node = h("div.sketch", { onpointerdown }, this.#shapes, this.#numbers, this.#handles);
    this.#rebuild();
  }

  addRectangle() {
    this.#draft = rectangle([0.35, 0.3], [0.65, 0.7]);
    this.finish();
    [...this.#handles.children].at(-4).focus();
  }

  remove(zone) {
    this.#zones.splice(this.#zones.indexOf(zone), 1);
    this.#rebuild();
    this.#onListChange();
  }

  /** Makes a zone of the corners so far, if they are enough. */
  finish() {
    if (this.#draft.length >= 3) this.#zones.push({ kind: "ignore", corners: this.#draft });
    this.#draft = [];
    this.#rebuild();
    this.#onListChange();
  }

  draw() {
    const polygon = ({ kind, corners }) => svg("polygon", { "data-kind": kind, points: corners.join(" ") });
    const number = ({ corners }, index) => h("span.number", { style: place(centre(corners)) }, index + 1);
    fill(this.#shapes, [...this.#zones, { kind: "draft", corners: this.#draft }].map(polygon));
    fill(this.#numbers, this.#zones.map(number));
  }

  #rebuild() {
    const ofZone = (zone, index) =>
      zone.corners.map((corner, at) => this.#handle(corner, `Corner ${at + 1} of zone ${index + 1}`));
    const ofDraft = (corner) =>
      h("button.handle", {
        type: "button",
        style: place(corner),
        "aria-label": "Close the shape",
        onclick: () => this.finish(),
      });
    fill(this.#handles, this.#zones.map(ofZone), this.#draft.map(ofDraft));
    this.draw();
  }

  #handle(corner, label) {
    const moveTo = (to) => {
      corner.splice(0, 2, ...to);
      set(handle, { style: place(corner) });
      this.draw();
    };
    const onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      moveTo(corner.map((value, axis) => inside(value + ARROWS[event.key][axis] * STEP * (event.shiftKey ? 5 : 1))));
    };
    const onpointerdown = (event) => drag(event, (moved) => moveTo(this.#pointOf(moved)));
    const handle = h("button.handle", {
      type: "button",
      "aria-label": label,
      style: place(corner),
      onkeydown,
      onpointerdown,
    });
    return handle;
  }

  /** A drag is a rectangle, and a click is one more corner. */
  #begin(down) {
    if (down.button !== 0 || down.target.closest(".handle")) return;
    const [from, drawing] = [this.#pointOf(down), this.#draft.length > 0];
    let dragged = false;
    const onMove = (event) => {
      dragged ||= !drawing && Math.min(Math.abs(event.x - down.x), Math.abs(event.y - down.y)) > DRAG_PX;
      if (!dragged) return;
      this.#draft = rectangle(from, this.#pointOf(event));
      this.draw();
    };
    drag(down, onMove, () => {
      if (dragged) return this.finish();
      this.#draft.push(from);
      this.#rebuild();
    });
  }

  #pointOf(event) {
    const { left, top, width, height } = this.node.getBoundingClientRect();
    return [(event.x - left) / width, (event.y - top) / height].map(inside);
  }
}

function drag(down, onMove, onEnd) {
  const target = down.currentTarget;
  target.setPointerCapture(down.pointerId);
  target.onpointermove = onMove;
  target.onpointerup = target.onpointercancel = () => {
    target.onpointermove = target.onpointerup = target.onpointercancel = null;
    onEnd?.();
  };
}

function inside(fraction) {
  return Math.round(1000 * Math.min(1, Math.max(0, fraction))) / 1000;
}

function rectangle([left, top], [right, bottom]) {
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}

function centre(corners) {
  return [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
}

function place([x, y]) {
  return { left: `${100 * x}%`, top: `${100 * y}%` };
}
