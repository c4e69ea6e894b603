// The nodes of a site that runs on several machines.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { badge, notice } from "../ui.js";

const STATES = { up: ["Up", "good"], starting: ["Starting"], silent: ["Silent", "bad"] };
const CLOCK_LIMIT_S = 5;

/** `nodes` is null on a single machine. */
export function machines(nodes) {
  if (!nodes) return null;
  if (!nodes.length) return notice("warn", "No node has connected. Start one: ", h("code", "doorward node"));
  return h("section.card", h("header", h("h2", "Nodes")), h("ul.machines", nodes.map(row)));
}

function row(node) {
  const work = [
    node.cameras.length ? `Runs ${node.cameras.join(", ")}` : "Runs no camera",
    node.standby.length && `stands by for ${node.standby.join(", ")}`,
  ];
  return h(
    "li",
    h("span.who", h("strong", `${node.id} on ${node.machine}`), h("small", work.filter(Boolean).join("; "))),
    node.held_events > 0 && badge(`${counted(node.held_events, "event")} held`, "warn"),
    node.lost_events > 0 && badge(`${counted(node.lost_events, "event")} lost`, "bad"),
    Math.abs(node.clock_ahead_s) > CLOCK_LIMIT_S &&
      badge(`Clock ${Math.abs(node.clock_ahead_s).toFixed(0)} s out`, "warn"),
    badge(...STATES[node.state]),
  );
}
