// Cameras: the health of each, the machines that serve them, and the engine.

import { api, poll } from "../api.js";
import { fill, h, keyedList, slot } from "../dom.js";
import { duration, sentence } from "../format.js";
import { cameraBadge } from "../live/tile.js";
import { button, empty, facts, heading, notice } from "../ui.js";
import { addCamera, editCamera } from "./form.js";
import { machines } from "./machines.js";
import { editZones } from "./zones.js";

const EVERY_MS = 1500;
const FIXED = "These cameras were given on the command line. To change them here, start Doorward without any.";

export async function page({ query, signal }) {
  const [list, advice, nodes, system] = [h("div.stack"), h("div"), h("div"), h("div.inside")];
  const adder = () => button("Add a camera", () => addCamera(refresh), { kind: "primary", symbol: "plus" });
  const add = adder();
  const showCameras = keyedList(list, () => card(refresh));
  const showNodes = slot(nodes, machines);
  const showSystem = slot(system, about);
  const showAdvice = slot(advice, ([count, editable]) => {
    if (!editable) return notice("warn", FIXED);
    const how =
      "You need its RTSP address, which is in the camera's app or manual. A webcam or a video file works too.";
    return !count && empty("cameras", "No camera yet", how, adder());
  });

  async function refresh() {
    const [cameras, status] = await Promise.all([api("api/cameras", { signal }), api("api/status", { signal })]);
    showCameras(cameras.map((camera) => ({ ...camera, unserved: Boolean(status.nodes) && !camera.node })));
    showAdvice([cameras.length, status.cameras_editable]);
    showNodes(status.nodes);
    showSystem([status.engine, status.engine_note, duration(status.uptime_s)]);
    add.hidden = !status.cameras_editable || !cameras.length;
  }

  await poll(EVERY_MS, signal, refresh);
  if (query.has("add")) {
    history.replaceState(null, "", "#/cameras");
    addCamera(refresh);
  }
  const engine = h("section.card.system", h("header", h("h2", "Doorward")), system);
  return [heading("Cameras", add), advice, list, nodes, engine];
}

function card(onChange) {
  let camera;
  const [name, state, source, body] = [h("h2"), h("span"), h("small"), h("div.inside")];
  const actions = h(
    "div.actions",
    button("Zones", () => editZones(camera, onChange), { symbol: "zone" }),
    button("Edit", () => editCamera(camera, onChange)),
  );
  const update = (latest) => {
    camera = latest;
    fill(name, camera.id);
    fill(state, cameraBadge(camera.state));
    fill(source, camera.source, camera.node && ` · on ${camera.node}`);
    fill(
      body,
      trouble(camera),
      camera.state === "up" && health(camera),
      camera.advice && notice("warn", camera.advice),
    );
    actions.hidden = !camera.editable;
  };
  const title = h("div.who", h("div.line", name, state), source);
  return { node: h("section.card.camera", h("header", title, actions), body), update };
}

function trouble({ state, cause, unserved }) {
  const next = unserved
    ? " Start one that names this camera."
    : " Doorward keeps trying. To test the address, choose Edit.";
  return state !== "up" && cause && notice("bad", sentence(cause), state === "down" && next);
}

function health(camera) {
  const zones = [
    camera.watch.length && `${camera.watch.length} watched`,
    camera.ignore.length && `${camera.ignore.length} ignored`,
  ];
  return facts({
    Picture: camera.size?.join(" × ") ?? "–",
    "Frame rate": `${camera.fps.toFixed(0)} fps`,
    Analysed: `${camera.analysed_fps.toFixed(0)} fps`,
    Delay: camera.delay_ms === null ? "–" : `${camera.delay_ms.toFixed(0)} ms`,
    Dropped: camera.dropped.toLocaleString(),
    "Typical face": camera.face_px === null ? "–" : `${camera.face_px} px`,
    Zones: zones.filter(Boolean).join(", ") || "None",
  });
}

function about([engine, note, uptime]) {
  const reference = h("a", { href: "openapi.json" }, "OpenAPI description");
  return facts({ Engine: [engine, h("small", sentence(note))], "Running for": uptime, "HTTP API": reference });
}
