// Standing at a camera to be enrolled: its picture, as in a mirror, and what to do next.

import { follow, path, stream } from "../api.js";
import { h, slot } from "../dom.js";
import { poseList } from "./poses.js";

/** Gives the registration. Closing the dialog before the last pose cancels it. */
export async function sit(dialog, camera, form) {
  const picture = h("img.mirror", { alt: "" });
  const [hint, poses] = [h("p.prompt", { role: "status" }), h("div")];
  const showHint = slot(hint, (text) => text ?? "That will do. Choosing the best pictures…");
  const showPoses = slot(poses, poseList);
  showHint("Getting ready…");
  showPoses([]);
  dialog.show(`Enrolling ${form.name}`, h("div.sitting", h("div.screen", picture), hint, poses));

  const over = new AbortController();
  const signal = AbortSignal.any([dialog.signal, over.signal]);
  follow(path`api/live?camera=${camera}`, signal, (preview) => (picture.src = preview.picture));
  try {
    const messages = stream(path`api/cameras/${camera}/enrolments`, { method: "POST", json: form, signal });
    for await (const { event, data } of messages) {
      if (event === "result") return data;
      if (event === "error") throw new Error(data.detail);
      showHint(data.hint);
      showPoses(data.poses);
    }
    throw new Error("the connection was lost: try again");
  } finally {
    over.abort();
  }
}
