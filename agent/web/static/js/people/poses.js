// The ways in which a face can be turned, and which of them are covered.

import { h, icon } from "../dom.js";

export const POSES = { front: "Front", left: "Left", right: "Right", up: "Up", down: "Down" };

export function poseList(covered) {
  const item = ([pose, label]) => {
    const has = covered.includes(pose);
    const state = h("span.unseen", has ? ": covered" : ": missing");
    return h("li.badge", { "data-tone": has && "good" }, icon(has ? "check" : "dash"), label, state);
  };
  return h("ul.poses", Object.entries(POSES).map(item));
}
