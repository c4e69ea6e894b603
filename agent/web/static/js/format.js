// Values as people read them, in the browser's own language and time zone.

export const clock = timeFormat({ timeStyle: "short" });
export const clockWithSeconds = timeFormat({ timeStyle: "medium" });
export const date = timeFormat({ dateStyle: "medium" });
const fullDate = timeFormat({ dateStyle: "full" });

/** A formatter is slow to make, so it is made at its first use. */
function timeFormat(style) {
  let formatter;
  return (time) => (formatter ??= new Intl.DateTimeFormat(undefined, style)).format(new Date(time));
}

export function day(time) {
  const yesterday = new Date();
  yesterday.setDate(yesterday.getDate() - 1);
  const names = { [isoDay(new Date())]: "Today", [isoDay(yesterday)]: "Yesterday" };
  return names[isoDay(time)] ?? fullDate(time);
}

/** The local day, as a date field holds it. */
export function isoDay(time) {
  const moment = new Date(time);
  return new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** The moment at which a date field's day begins here, or the day that is `later` days on. */
export function midnight(fieldValue, later = 0) {
  const moment = new Date(`${fieldValue}T00:00`);
  moment.setDate(moment.getDate() + later);
  return moment;
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** Never 100% or 0%, which no evidence gives. */
export function percent(probability) {
  if (probability > 0.999) return ">99.9%";
  if (probability < 0.01) return "<1%";
  return `${(100 * probability).toFixed(probability > 0.99 ? 1 : 0)}%`;
}

export function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString()} ${count === 1 ? one : many}`;
}

/** The daemon's messages are clauses. */
export function sentence(text) {
  const capital = /^[a-z]+[ :,]/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return /[.?!]$/.test(capital) ? capital : `${capital}.`;
}

/** What to call a track or a visit. */
export function title(outcome, name) {
  return name ?? (outcome === "unknown" ? "Unknown person" : "Unsure");
}
