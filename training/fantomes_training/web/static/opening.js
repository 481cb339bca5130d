// The ways to another game: a request for one, or a replay file that is picked or dropped.

import { loadCatalogue } from "./catalogue.js";
import { byId } from "./elements.js";
import { remembered } from "./memory.js";
import { mayLeave } from "./screens.js";
import { call, report, waitFor } from "./server.js";
import { raiseShield } from "./shield.js";

let latestRequest = null;

// The id that `request` brings, or null if the player has since asked for another game or gone elsewhere.
async function awaitId(request) {
  const address = location.href;
  latestRequest = request;
  const { id } = await waitFor("Opening the game…", request);
  return request === latestRequest && location.href === address ? id : null;
}

// `memory` has the first things remembered of the game. With `replace`, it takes this one's place in the history.
async function enter(request, { memory = {}, replace = false } = {}) {
  raiseShield();
  const id = await awaitId(request);
  if (id === null) return;
  Object.assign(remembered(id, {}), memory);
  if (replace) location.replace(`#${id}`);
  else location.hash = id;
}

export function openGame(path, body = {}, options = {}) {
  return enter(call(path, body), options).catch(report);
}

export function openPuzzle(number, options = {}) {
  return openGame("puzzles", { number }, options);
}

export function openGivenReplay() {
  return openGame("replays/given", {}, { memory: { at: 0 } });
}

// Playing on from a replay adds its rules to the menu.
export function playOn(path, choices) {
  const request = async () => {
    const reply = await call(`${path}/play-on`, choices);
    await loadCatalogue();
    return reply;
  };
  return enter(request()).catch(report);
}

// Goes to game `number` of the replay file that game `id` is from. A file has one entry in the browser's history.
// It raises no shield, since the Game field is meant to be pressed in quick succession.
export async function leafTo(id, number, memory) {
  const [fileId] = id.split("_");
  const otherId = `${fileId}_${number}`;
  const request = call(`games/${otherId}`).then(() => ({ id: otherId }));
  if ((await awaitId(request)) === null) return;
  Object.assign(remembered(otherId, {}), memory);
  history.replaceState(null, "", `#${otherId}`);
  dispatchEvent(new Event("leaf"));
}

async function readFile(file, maxBytes) {
  if (file.size > maxBytes) throw new Error(`larger than a replay's limit of ${maxBytes / 2 ** 20} MiB`);
  try {
    return await file.arrayBuffer();
  } catch {
    throw new Error("not a file that can be read");
  }
}

async function openFile(file, maxBytes) {
  if (!mayLeave()) return;
  try {
    const content = await readFile(file, maxBytes);
    await enter(call("replays", content), { memory: { at: 0 } });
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

  function onDrag(event) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type !== "drop") return;
    const { files } = event.dataTransfer;
    if (files.length === 1) openFile(files[0], maxBytes);
    else report(new Error("drop one replay file at a time"));
  }
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag);
}
