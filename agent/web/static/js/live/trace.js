// A track's posterior over time, with a mark at each moment when G-SIM weighed in.

import { fill, h, set, svg } from "../dom.js";
import { counted, percent, title } from "../format.js";

const SHORTEST_S = 3;
const LONGEST_S = 30;
const EDGE_LOG_ODDS = 10;

export class Trace {
  lastS = 0;
  #samples = [];
  #gsim;
  #name = h("strong");
  #detail = h("small");
  #line = svg("polyline");
  #marks = h("div");

  /** Of a track that was open before the page was, the moment of G-SIM is not known. */
  constructor(seenFromStart) {
    this.#gsim = seenFromStart ? null : undefined;
    const even = svg("line", { x1: 0, x2: 100, y1: 50, y2: 50 });
    const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, even, this.#line);
    const scale = h("div.scale", h("span", "enrolled"), h("span", "stranger"));
    const chart = h("div.chart", { "aria-hidden": "true" }, scale, h("div.plot", plot, this.#marks));
    this.node = h("li.trace", h("div.who", this.#name, this.#detail), chart);
  }

  add(timeS, track) {
    // A verdict of unknown comes with the probability of a stranger, and the others with the likeliest person's.
    const enrolled = track.state === "unknown" ? 1 - track.probability : track.probability;
    const weighed = this.#gsim !== undefined && track.gsim !== null && track.gsim !== this.#gsim;
    this.#samples = this.#samples.filter((sample) => sample.timeS > timeS - LONGEST_S);
    this.#samples.push({ timeS, y: height(enrolled), weighed });
    this.#gsim = track.gsim;
    this.lastS = timeS;
    set(this.node, { "data-outcome": track.state });
    fill(this.#name, title(track.state, track.name));
    fill(this.#detail, `${percent(track.probability)} · ${counted(track.faces, "face")}`);
    this.#draw();
  }

  #draw() {
    const firstS = this.#samples[0].timeS;
    const x = (sample) => (100 * (sample.timeS - firstS)) / Math.max(SHORTEST_S, this.lastS - firstS);
    set(this.#line, { points: this.#samples.map((sample) => `${x(sample)},${sample.y}`).join(" ") });
    const mark = (sample, number) => {
      const side = `${sample.y > 50 ? "low" : ""} ${x(sample) > 70 ? "late" : ""}`;
      const style = { left: `${x(sample)}%`, top: `${sample.y}%` };
      return h("span", { class: `gsim ${side}`, style }, number === 0 && h("span", "G-SIM"));
    };
    fill(this.#marks, this.#samples.filter((sample) => sample.weighed).map(mark));
  }
}

/** In log odds, where 99% and 99.99% lie apart. 0 is the top and 100 the bottom. */
function height(probability) {
  const logOdds = Math.log(probability) - Math.log1p(-probability);
  return 50 - (50 * Math.max(-EDGE_LOG_ODDS, Math.min(EDGE_LOG_ODDS, logOdds))) / EDGE_LOG_ODDS;
}
