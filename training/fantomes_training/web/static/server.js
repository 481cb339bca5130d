// Requests to the server, and the notice that reports a failed one.

import { byId } from "./elements.js";

// A GET, or with a body a POST. A failure throws an Error with the reply's `status`, if there was a reply.
export async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`api/${path}`, body ? post : {}).catch(() => {
    throw new Error("the server does not answer; is fantomes play still running?");
  });
  const data = await reply.json().catch(() => ({ detail: "the server failed; the terminal says why" }));
  if (!reply.ok) throw Object.assign(new Error(data.detail), { status: reply.status });
  return data;
}

export function report(error, retry) {
  byId("notice-text").textContent = error.message[0].toUpperCase() + error.message.slice(1);
  byId("retry").hidden = !retry;
  byId("retry").onclick = () => {
    dismiss();
    retry();
  };
  byId("notice").hidden = false;
  byId("notice").scrollIntoView({ block: "nearest" });
}

export function dismiss() {
  byId("notice").hidden = true;
}
