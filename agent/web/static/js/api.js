// Talking to the daemon. Addresses are relative, so that the page works under any path of a reverse proxy.

export const AWAY = "Doorward does not answer. Check that it is running: this page then comes back by itself.";
const RETRY_MS = 1000;

/** A template tag that escapes its values: path`api/cameras/${name}`. */
export function path(pieces, ...values) {
  return String.raw({ raw: pieces }, ...values.map(encodeURIComponent));
}

/** The answer's JSON. A refusal is thrown, with the daemon's reason as a sentence. */
export async function api(address, options) {
  const answer = await request(address, options);
  return answer.status === 204 ? null : answer.json();
}

/** Yields each Server-Sent Event as `{event, data}`. Unlike EventSource, it can post. */
export async function* stream(address, options) {
  const reader = (await request(address, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const messages = (rest + piece.value).split("\n\n");
    rest = messages.pop();
    for (const message of messages) {
      const data = /^data: ([^\n]*)/m.exec(message);
      if (data) yield { event: /^event: (.*)/m.exec(message)?.[1], data: JSON.parse(data[1]) };
    }
  }
}

/** Hands over a stream's data until `signal` aborts. A tab that is hidden hangs up, and so costs the daemon nothing. */
export async function follow(address, signal, onData) {
  while (await pause(0, signal)) {
    const hidden = new AbortController();
    const either = AbortSignal.any([signal, hidden.signal]);
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: either });
    try {
      for await (const message of stream(address, { signal: either })) onData(message.data);
    } catch {
      // The shell's alarm says when the daemon is away.
    }
    hidden.abort();
    await pause(RETRY_MS, signal);
  }
}

/** Runs `work` now, throwing what it throws, and then again and again while the tab is visible. */
export async function poll(everyMs, signal, work) {
  await work();
  (async () => {
    while (await pause(everyMs, signal)) await work().catch(() => {});
  })();
}

/** Waits, and then until the tab is visible. False once `signal` has aborted. */
async function pause(ms, signal) {
  await new Promise((resolve) => setTimeout(resolve, ms));
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
  return !signal?.aborted;
}

async function request(address, { json, ...options } = {}) {
  const body = json && { body: JSON.stringify(json), headers: { "content-type": "application/json" } };
  const answer = await fetch(address, { ...options, ...body }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(AWAY);
  });
  if (answer.status === 401) location.reload(); // which brings the sign-in page
  if (answer.ok) return answer;
  const { detail } = await answer.json().catch(() => ({ detail: `the answer was ${answer.status}` }));
  throw Object.assign(new Error(detail), { status: answer.status });
}
