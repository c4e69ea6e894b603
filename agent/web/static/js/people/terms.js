// A person's consent and expiry.

import { h } from "../dom.js";
import { date, isoDay } from "../format.js";
import { badge, field } from "../ui.js";

export function termsBadge(person) {
  if (person.expired) return badge("Expired", "bad");
  return person.expires && badge(`Until ${date(person.expires)}`);
}

/** Two fields, and `changes()`: those of their values that the user has changed, as the API takes them. */
export function termsFields(person = {}) {
  const consent = h("input", { value: person.consent, maxlength: 2000, autocomplete: "off" });
  const expires = h("input", { type: "date", value: person.expires && isoDay(person.expires), max: "9999-12-30" });
  const changed = (input) => input.value !== input.defaultValue;
  const lastMoment = () => new Date(`${expires.value}T23:59:59.999`).toJSON(); // here, not where the daemon is
  return {
    node: h(
      "div.columns",
      field("Consent", consent, "How and when they agreed."),
      field("Recognise until", expires, "Leave empty for no end."),
    ),
    changes: () => ({
      ...(changed(consent) && { consent: consent.value }),
      ...(changed(expires) && { expires: expires.value ? lastMoment() : "never" }),
    }),
  };
}
