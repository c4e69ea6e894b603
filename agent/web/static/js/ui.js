// The pieces that the pages share.

import { fill, h, icon } from "./dom.js";
import { sentence } from "./format.js";

const TOAST_MS = 5000;
let toastTimer;
let ids = 0;

export function heading(name, ...actions) {
  return h("div.heading", h("h1", name), h("div.actions", actions));
}

/** `kind` is a class: primary, danger or quiet. */
export function button(label, onclick, { kind, symbol, ...attributes } = {}) {
  const name = kind ? `button.${kind}` : "button";
  return h(name, { type: "button", onclick, ...attributes }, symbol && icon(symbol), label);
}

export function empty(symbol, headline, advice, action) {
  return h("div.empty", h("div.emblem", icon(symbol)), h("h2", headline), h("p", advice), action);
}

/** `tone` is good, warn or bad; without one it is grey. */
export function badge(text, tone) {
  return h("span.badge", { "data-tone": tone }, text);
}

export function notice(tone, ...content) {
  return h("div.notice", { "data-tone": tone }, icon(tone === "good" ? "check" : "warning"), h("div", content));
}

export function failure(error) {
  return notice("bad", sentence(error.message));
}

export function busy(text) {
  return h("p.busy", h("span.spinner"), text);
}

export function face(address, symbol = "person") {
  return address ? h("img.face", { src: address, alt: "", loading: "lazy" }) : h("span.face", icon(symbol));
}

export function facts(pairs) {
  return h(
    "dl.facts",
    Object.entries(pairs).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export function field(label, control, hint) {
  const id = (control.id = `field-${++ids}`);
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  return h("div.field", h("label", { for: id }, label), control, hint && h("p.hint", { id: `${id}-hint` }, hint));
}

export function choice(options, chosen) {
  return h(
    "select",
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

export function toast(text) {
  const node = document.getElementById("toast");
  fill(node, h("p", text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(node), TOAST_MS);
}

/** A modal dialog, which is one form. `show` gives it a step, and `signal` aborts when it closes. */
export class Dialog {
  #closed = new AbortController();
  #title = h("h2", { id: `title-${++ids}` });
  #body = h("div.body", { tabindex: -1 });
  #outcome = h("div.outcome", { role: "alert" });
  #footer = h("footer");
  #submit = null;
  #working = false;

  constructor({ wide = false } = {}) {
    const close = button("", () => this.close(), { kind: "quiet", symbol: "close", "aria-label": "Close" });
    const onsubmit = (event) => {
      event.preventDefault();
      if (this.#submit) this.attempt(this.#submit);
    };
    this.form = h("form", { onsubmit }, h("header", this.#title, close), this.#body, this.#outcome, this.#footer);
    this.node = h(wide ? "dialog.wide" : "dialog", { "aria-labelledby": this.#title.id }, this.form);
    this.node.addEventListener("close", () => {
      this.#closed.abort();
      this.node.remove();
    });
    // The second half of a double click must not press whatever the next step puts under the pointer.
    this.#footer.addEventListener("click", (event) => event.detail > 1 && swallow(event), { capture: true });
    addEventListener("hashchange", () => this.close(), { signal: this.signal });
    document.body.append(this.node);
    this.node.showModal();
  }

  get signal() {
    return this.#closed.signal;
  }

  /** `main` is the label of the button that runs `submit`, and `kind` its class. */
  show(title, body, { main, kind = "primary", submit, others = [], cancel = "Cancel" } = {}) {
    this.#submit = submit;
    fill(this.#title, title);
    fill(this.#body, body);
    fill(this.#outcome);
    const leave = cancel && button(cancel, () => this.close());
    fill(this.#footer, h("div.others", others), leave, main && h(`button.${kind}`, main));
    (this.#body.querySelector("[autofocus]") ?? this.#body).focus();
  }

  /** One piece of work at a time. What goes wrong is said in the dialog, which keeps what was typed. */
  async attempt(work, waiting) {
    if (this.#working) return;
    this.#setWorking(true);
    fill(this.#outcome, waiting && busy(waiting));
    try {
      await work();
      fill(this.#outcome);
    } catch (error) {
      fill(this.#outcome, failure(error));
    } finally {
      this.#setWorking(false);
    }
  }

  wait(text) {
    fill(this.#outcome, busy(text));
  }

  close() {
    this.node.close();
  }

  #setWorking(working) {
    this.#working = working;
    this.form.classList.toggle("working", working);
  }
}

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** Asks before something that cannot be undone. */
export function confirm(question, consequence, verb, work) {
  const dialog = new Dialog();
  const submit = async () => {
    await work();
    dialog.close();
  };
  dialog.show(question, h("p", consequence), { main: verb, kind: "danger", submit });
}
