// The screen between two people with secrets. It is lifted by sliding a knob, which no tap and no key of the game does.

import { byId } from "./elements.js";
import { entryText } from "./panel.js";
import { showScreen } from "./screens.js";

const knob = byId("uncover");
const atEnd = () => knob.value === knob.max;
const slideBack = () => (knob.value = 0);

// A browser moves the knob to any press on its track. That is undone, unless the press began on the knob at rest.
let stray = false;
knob.onpointerdown = ({ clientX }) => {
  const { left, height } = knob.getBoundingClientRect();
  stray = clientX > left + height;
};
knob.addEventListener("keydown", () => (stray = false));
knob.oninput = () => stray && slideBack();
knob.onpointerup = () => atEnd() || slideBack();
knob.onpointercancel = knob.onblur = slideBack;

// What is left of a view when it is covered, as the server would send it.
export const covered = ({ game, answers, seats, holder }) => ({ game, answers, seats, holder, covered: true, log: [] });

// The last player's secrets leave the document, not just the screen.
export function wipeTable() {
  for (const id of ["board", "legend", "choices", "log", "facts", "prompt"]) byId(id).replaceChildren();
}

export function drawCurtain(view, uncover) {
  const { name } = view.seats[view.holder];
  wipeTable();
  byId("curtain-note").textContent = view.log.map((entry) => `${entryText(view, entry)}.`).join(" ");
  byId("curtain-title").textContent = `Pass the screen to ${name}`;
  byId("uncover-label").textContent = knob.ariaLabel = `Slide if you are ${name}`;
  slideBack();
  knob.onchange = () => {
    if (!atEnd()) return;
    slideBack();
    uncover();
  };
  showScreen("curtain");
  byId("curtain-title").focus(); // not the knob, which an arrow key that is still held would move
}
