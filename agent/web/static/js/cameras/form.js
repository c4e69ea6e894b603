// Adding, testing, changing and removing a camera.

import { api, path } from "../api.js";
import { fill, h } from "../dom.js";
import { sentence } from "../format.js";
import { button, confirm, Dialog, field, notice, toast } from "../ui.js";

const ADDRESS = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
const CHECK = "Check that the camera is on, and compare the address with the one in its app or manual.";
const SECOND = "Optional: its small stream, which saves CPU while nothing moves.";

export function addCamera(onChange) {
  const dialog = new Dialog();
  const name = h("input", {
    required: true,
    autofocus: true,
    maxlength: 100,
    placeholder: "door",
    autocomplete: "off",
  });
  const source = h("input", { ...ADDRESS, required: true, placeholder: "rtsp://user:password@192.168.1.20/stream1" });
  const second = h("input", ADDRESS);
  const trial = tester(dialog, () => source.reportValidity() && { source: source.value });
  const submit = async () => {
    const json = { id: name.value, source: source.value, second_stream: second.value.trim() };
    await api("api/cameras", { method: "POST", json });
    finish(dialog, "The camera is added.", onChange);
  };
  const body = [
    field("Name", name),
    field("Address", source, "Its largest RTSP or HTTP stream, a webcam such as 0, or a video file."),
    field("Second stream", second, SECOND),
    trial.node,
  ];
  dialog.show("Add a camera", body, { main: "Add", submit, others: trial.button });
}

export function editCamera(camera, onChange) {
  const dialog = new Dialog();
  const address = path`api/cameras/${camera.id}`;
  // What the page knows lacks the password, so an address is either kept or typed anew.
  const source = h("input", { ...ADDRESS, autofocus: true, placeholder: camera.source });
  const second = h("input", { ...ADDRESS, placeholder: camera.second_stream });
  const drop = h("input", { type: "checkbox" });
  const trial = tester(dialog, () => (source.value.trim() ? { source: source.value } : { camera: camera.id }));
  const submit = async () => {
    const json = {
      source: source.value.trim() || null,
      second_stream: drop.checked ? "" : second.value.trim() || null,
    };
    await api(address, { method: "PATCH", json });
    finish(dialog, "The camera is saved.", onChange);
  };
  const remove = () =>
    confirm(
      `Remove ${camera.id}?`,
      "Its address and zones are deleted. Its visits stay.",
      "Remove camera",
      async () => {
        await api(address, { method: "DELETE" });
        finish(dialog, "The camera is removed.", onChange);
      },
    );
  const body = [
    field("Address", source, "Leave it empty to keep the present one, with its password."),
    field("Second stream", second, SECOND),
    camera.second_stream && h("label.check", drop, "Stop using the second stream"),
    trial.node,
  ];
  const others = [trial.button, button("Remove", remove, { kind: "risky" })];
  dialog.show(`Edit ${camera.id}`, body, { main: "Save", submit, others });
}

/** A button that opens what `subject()` names, and the place for its first picture. */
function tester(dialog, subject) {
  const node = h("div.stack");
  const test = async () => {
    fill(node);
    const json = subject();
    if (!json) return;
    const { size, picture } = await api("api/camera-tests", { method: "POST", json }).catch((error) => {
      throw error.status === 400 ? new Error(`${sentence(error.message)} ${CHECK}`) : error;
    });
    const onload = () => node.scrollIntoView({ block: "nearest" });
    const screen = h("div.screen.trial", h("img", { src: picture, alt: "The camera's first picture", onload }));
    fill(node, notice("good", `It works: ${size.join(" × ")} pixels.`), screen);
  };
  return { node, button: button("Test", () => dialog.attempt(test, "Connecting")) };
}

function finish(dialog, news, onChange) {
  dialog.close();
  toast(news);
  onChange();
}
