// Requests to the server, the sign of a slow one, and the notice that reports a failed one.

import { byId } from "./elements.js";

const PATIENCE_MS = 5000;

// An agent may think for any time, so a long wait is ended only if the server fails to answer a quick request too.
async function fetchWhileAlive(url, options) {
  const abort = new AbortController();
  const check = () => fetch("icon.svg", { signal: AbortSignal.timeout(2 * PATIENCE_MS) }).catch(() => abort.abort());
  const timer = setInterval(check, PATIENCE_MS);
  try {
    return await fetch(url, { ...options, signal: abort.signal });
  } catch {
    throw new Error("the server does not answer; is fantomes play still running?");
  } finally {
    clearInterval(timer);
  }
}

// A GET, or a POST of data or of a file. A failure throws an Error with the reply's `status`, if there was a reply.
export async function call(path, body) {
  const content = body instanceof ArrayBuffer ? body : JSON.stringify(body);
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: content };
  const reply = await fetchWhileAlive(`api/${path}`, body ? post : {});
  const data = await reply.json().catch(() => ({ detail: "the server failed; the terminal says why" }));
  if (!reply.ok) throw Object.assign(new Error(data.detail), { status: reply.status });
  return data;
}

let awaited = null;

// Shows `words` until the request is answered. The first agent to load takes seconds.
export async function waitFor(words, request) {
  [awaited, byId("waiting").textContent] = [request, words];
  try {
    return await request;
  } finally {
    if (awaited === request) byId("waiting").textContent = "";
  }
}

// The notice stays until it is closed, or the player goes elsewhere. An error may name the `file` that it is about.
export function report(error, retry) {
  byId("notice-text").textContent = error.file
    ? `${error.file}: ${error.message}`
    : error.message[0].toUpperCase() + error.message.slice(1);
  byId("retry").hidden = !retry;
  byId("retry").onclick = () => {
    dismiss();
    retry();
  };
  byId("notice").hidden = false;
}

export function dismiss() {
  byId("notice").hidden = true;
}

byId("dismiss").onclick = dismiss;
