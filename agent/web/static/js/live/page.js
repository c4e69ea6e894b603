// Live: every camera's picture and tracks, and the latest visits.

import { api, follow, poll } from "../api.js";
import { h, keyedList, slot } from "../dom.js";
import { button, empty, heading, notice } from "../ui.js";
import { visitRow } from "../visits/row.js";
import { cameraTile } from "./tile.js";

const EVERY_MS = 1500;
const AT_ONCE = 6;
const RECENT = 9;

export async function page({ signal }) {
  const wall = h("div.wall");
  const pager = h("div.pager");
  const advice = h("div");
  const visits = h("ol.visits");
  const none = h("p.none", "Nobody has come by yet.");
  const all = h("a", { href: "#/visits" }, "See all");
  const recent = h("aside.card.recent", h("header", h("h2", "Latest visits"), all), visits, none);
  const layout = h("div.live", wall, recent);
  const showTiles = keyedList(wall, cameraTile);
  const showVisits = keyedList(visits, () => visitRow(refresh));
  const showAdvice = slot(advice, adviceFor);
  const showPager = slot(pager, ([first, count]) => count > AT_ONCE && pagerButtons(first, count, turnTo));
  let first = 0;
  let watched;
  let watching = new AbortController();

  function turnTo(camera) {
    first = camera;
    refresh();
  }

  async function refresh() {
    const [status, latest] = await Promise.all([
      api("api/status", { signal }),
      api(`api/visits?limit=${RECENT}`, { signal }),
    ]);
    first = first < status.cameras.length ? first : 0;
    const cameras = status.cameras.slice(first, first + AT_ONCE);
    const tiles = showTiles(cameras.map(({ id, state, cause, size }) => ({ id, state, cause, size })));
    showVisits(latest.visits);
    showAdvice({ cameras: cameras.length, people: status.people });
    showPager([first, status.cameras.length]);
    none.hidden = latest.visits.length > 0;
    layout.hidden = !cameras.length;
    watch(
      cameras.filter((camera) => camera.state === "up"),
      status.workers,
      tiles,
    );
  }

  /** One stream serves all the tiles. It is tied to the workers of its time, so new workers need a new one. */
  function watch(cameras, workers, tiles) {
    const query = new URLSearchParams(cameras.map((camera) => ["camera", camera.id]));
    const wanted = `${query} ${workers.map((worker) => worker.previews)}`;
    if (wanted === watched) return;
    watched = wanted;
    watching.abort();
    watching = new AbortController();
    if (!cameras.length) return;
    follow(`api/live?${query}`, AbortSignal.any([signal, watching.signal]), (seen) =>
      tiles.get(seen.camera)?.see(seen),
    );
  }

  await poll(EVERY_MS, signal, refresh);
  return [heading("Live", pager), advice, layout];
}

function adviceFor({ cameras, people }) {
  if (!cameras) {
    const add = h("a.button.primary", { href: "#/cameras?add" }, "Add a camera");
    return empty("cameras", "No camera yet", "Add one by its address, and its picture will appear here.", add);
  }
  const enrol = h("a", { href: "#/people?add" }, "Add a person");
  return !people && notice("warn", "Nobody is enrolled, so nobody can be named. ", enrol);
}

function pagerButtons(first, count, turnTo) {
  const turn = (label, symbol, to) =>
    button("", () => turnTo(to), { symbol, "aria-label": label, disabled: to < 0 || to >= count });
  return [
    `${first + 1}–${Math.min(first + AT_ONCE, count)} of ${count}`,
    turn("Previous cameras", "back", first - AT_ONCE),
    turn("Next cameras", "forward", first + AT_ONCE),
  ];
}
