// The ways to another game: a request for one, or a replay file that is picked or dropped.

import { byId } from "./elements.js";
import { remembered } from "./memory.js";
import { mayLeave } from "./screens.js";
import { call, report, waitFor } from "./server.js";
import { raiseShield } from "./shield.js";

let latest = null;

// Goes to the game whose id `request` brings, unless the player has since asked for another or gone elsewhere.
// `settings` are the first things remembered of it.
async function enter(request, settings) {
  const from = location.href;
  raiseShield();
  const { id } = await waitFor("Opening the game…", (latest = request));
  if (request !== latest || location.href !== from) return;
  Object.assign(remembered(id, {}), settings);
  location.hash = id;
}

export const openGame = (path, body = {}, settings = {}) => enter(call(path, body), settings).catch(report);

// Game `number` of the replay file that game `id` is from.
export function openSibling(id, number, settings) {
  const sibling = `${id.split("_")[0]}_${number}`;
  const request = call(`games/${sibling}`).then(() => ({ id: sibling }));
  return enter(request, settings).catch(report);
}

export const openGivenReplay = () => openGame("replays/given", {}, { at: 0 });

async function openFile(file, maxBytes) {
  if (!mayLeave()) return;
  try {
    if (file.size > maxBytes) throw new Error(`larger than a replay's limit of ${maxBytes / 2 ** 20} MiB`);
    const content = await file.arrayBuffer().catch(() => Promise.reject(new Error("not a file that can be read")));
    await enter(call("replays", content), { at: 0 });
  } catch (error) {
    report({ file: file.name, message: error.message });
  }
}

export function acceptFiles(maxBytes) {
  const picker = byId("replay-file");
  byId("open-replay").onclick = () => picker.click();
  picker.onchange = () => {
    if (picker.files.length) openFile(picker.files[0], maxBytes);
    picker.value = ""; // so that the same file can be picked again
  };
  const onFiles = (name, handle) =>
    addEventListener(name, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      handle?.(event.dataTransfer.files);
    });
  onFiles("dragover");
  onFiles("dragleave");
  onFiles("drop", (files) =>
    files.length === 1 ? openFile(files[0], maxBytes) : report(new Error("drop one replay file at a time")),
  );
}
