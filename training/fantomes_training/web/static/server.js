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

function postOf(body) {
  const content = body instanceof ArrayBuffer ? body : JSON.stringify(body);
  return { method: "POST", headers: { "Content-Type": "application/json" }, body: content };
}

// A GET, or a POST of data or of a file. A failure throws an Error with the reply's `status`, if there was a reply.
export async function call(path, body) {
  const reply = await fetchWhileAlive(`api/${path}`, body ? postOf(body) : {});
  const data = await reply.json().catch(() => null);
  if (reply.ok && data !== null) return data;
  const error = new Error(data?.detail ?? "the server failed; the terminal says why");
  error.status = reply.status;
  throw error;
}

let awaited = null;

// Shows `words` until the request is answered. The first agent to load takes seconds.
export async function waitFor(words, request) {
  awaited = request;
  byId("waiting").textContent = words;
  try {
    return await request;
  } finally {
    if (awaited === request) byId("waiting").textContent = "";
  }
}

// The notice stays until it is closed, or the player goes elsewhere. An error may name the `file` that it is about.
export function report({ message, file }, retry) {
  const sentence = message[0].toUpperCase() + message.slice(1);
  byId("notice-text").textContent = file ? `${file}: ${message}` : sentence;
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
