// The shell: navigation, the daemon's health, and showing the page that the address names.

import { api, poll } from "./api.js";
import { fill, h, icon, set, slot } from "./dom.js";
import { counted, sentence } from "./format.js";
import { button, empty, notice } from "./ui.js";

const PAGES = { live: "Live", visits: "Visits", people: "People", cameras: "Cameras" };
const STATUS_EVERY_MS = 3000;

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let leaving = new AbortController();
let failed = false;

/** A page is a module whose `page({id, query, signal, reload})` gives its content once that is ready. */
async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const address = new URL(location.hash.slice(1) || "/", location.origin);
  const [, asked, id] = address.pathname.split("/");
  const name = Object.hasOwn(PAGES, asked) ? asked : "live";
  document.title = `${PAGES[name]} · Doorward`;
  for (const link of nav.children) set(link, { "aria-current": link.hash === `#/${name}` && "page" });
  let content;
  try {
    const { page } = await import(`./${name}/${name === "people" && id ? "person" : "page"}.js`);
    content = await page({ id, query: address.searchParams, signal, reload: route });
    failed = false;
  } catch (error) {
    const again = button("Try again", () => location.reload());
    content = empty("warning", "This page could not be loaded", sentence(error.message), again);
    failed = true;
  }
  if (!signal.aborted) fill(main, content);
}

const showAlarm = slot(document.getElementById("alarm"), (text) => text && notice("bad", text));
const showHealth = slot(document.getElementById("health"), ([tone, headline, detail]) => [
  h("span.dot", { "data-tone": tone }),
  h("span", headline, h("small", detail)),
]);
let wasAway = false;

async function checkStatus() {
  try {
    const status = await api("api/status");
    showAlarm(status.trouble && `Events are being held back, because ${status.trouble}.`);
    showHealth([...summary(status), `${status.engine} engine`]);
    if (wasAway && failed) location.reload();
    wasAway = false;
  } catch (error) {
    showAlarm(sentence(error.message));
    showHealth(["bad", "Not connected"]);
    wasAway = true;
  }
}

function summary({ ready, overloaded, cameras }) {
  const up = cameras.filter((camera) => camera.state === "up").length;
  if (!ready) return ["warn", "Starting"];
  if (!cameras.length) return ["warn", "No cameras"];
  if (up < cameras.length) return ["warn", `${up} of ${cameras.length} cameras up`];
  return overloaded ? ["warn", "Overloaded"] : ["good", `${counted(up, "camera")} up`];
}

fill(
  nav,
  Object.entries(PAGES).map(([name, label]) => h("a", { href: `#/${name}` }, icon(name), label)),
);
document.getElementById("sign-out").onclick = () => api("logout", { method: "POST" }).then(() => location.reload());
addEventListener("hashchange", async () => {
  await route();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
// A photo that misses the drop zone would otherwise replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
route();
poll(STATUS_EVERY_MS, null, checkStatus);
