// The dialog with the rules.

import { byId } from "./elements.js";

const dialog = byId("rules");

// `answers` is the variant in play.
export function chooseRules(game, answers) {
  for (const text of dialog.querySelectorAll("[data-game]")) text.hidden = text.dataset.game !== game;
  const settings = Object.entries(answers).map(([question, answer]) => `${question}: ${startSmall(answer)}.`);
  byId("variant").textContent = settings.length ? `This game is set up as follows. ${settings.join(" ")}` : "";
}

function startSmall(text) {
  return text[0].toLowerCase() + text.slice(1);
}

// A phone shows no scroll bar, so a button says that the text goes on.
function drawMoreButton() {
  const pixelsBelow = dialog.scrollHeight - dialog.scrollTop - dialog.clientHeight;
  byId("more-rules").hidden = pixelsBelow < 8;
}

dialog.onscroll = drawMoreButton;
new ResizeObserver(drawMoreButton).observe(dialog);
byId("more-rules").onclick = () => dialog.scrollBy(0, 0.7 * dialog.clientHeight);
byId("show-rules").onclick = () => dialog.showModal();
