// The page shows one screen at a time, under a header that names the game.

import { byId } from "./elements.js";
import { raiseShield } from "./shield.js";

let unfinished = false;

export const mayLeave = () => !unfinished || confirm("This game is not over. Leave it for now?");

// `atStake` is whether the screen belongs to a game that a person has yet to finish.
export function showScreen(name, atStake = name === "curtain") {
  unfinished = atStake;
  if (byId(name).hidden) raiseShield();
  for (const id of ["menu", "curtain", "table"]) byId(id).hidden = id !== name;
  byId("new-game").hidden = name === "menu";
  if (name !== "menu") byId("back-to-game").hidden = true;
}

// `answers` is the variant in play, for the rules.
export function nameGame(game, title, answers = {}) {
  document.title = byId("title").textContent = title;
  for (const text of document.querySelectorAll("#rules [data-game]")) text.hidden = text.dataset.game !== game;
  const variant = Object.entries(answers).map(([question, answer]) => `${question}: ${answer[0].toLowerCase()}${answer.slice(1)}.`);
  byId("variant").textContent = variant.length ? `This game is set up as follows. ${variant.join(" ")}` : "";
}
