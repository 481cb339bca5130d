// The page shows one screen at a time, under a header that names the game.

import { catalogue } from "./catalogue.js";
import { byId } from "./elements.js";
import { chooseRules } from "./rules.js";
import { raiseShield } from "./shield.js";

const SCREENS = ["menu", "curtain", "table"];

let askBeforeLeaving = false;

export function mayLeave() {
  return !askBeforeLeaving || confirm("This game is not over. Leave it for now?");
}

// `unfinished` is whether the screen belongs to a game that a person has yet to finish.
export function showScreen(name, { unfinished }) {
  askBeforeLeaving = unfinished;
  if (byId(name).hidden) raiseShield();
  for (const id of SCREENS) byId(id).hidden = id !== name;
  byId("new-game").hidden = name === "menu";
  if (name !== "menu") byId("back-to-game").hidden = true;
}

// `answers` is the variant in play, for the rules.
export function nameGame(game, answers = {}) {
  const { title } = catalogue.games[game];
  document.title = title;
  byId("title").textContent = title;
  chooseRules(game, answers);
}
