// The screen between two people with secrets. It is lifted by sliding a knob, which no tap and no key of the game does.

import { byId } from "./elements.js";
import { entryText } from "./panel.js";
import { showScreen } from "./screens.js";

const knob = byId("uncover");
const isAtEnd = () => knob.value === knob.max;

function slideBack() {
  knob.value = 0;
}

// A browser moves the knob to any press on its track. That is undone, unless the press began on the knob at rest.
let pressedOnTrack = false;
knob.onpointerdown = ({ clientX }) => {
  const { left, height } = knob.getBoundingClientRect();
  pressedOnTrack = clientX > left + height;
};
knob.onkeydown = () => {
  pressedOnTrack = false;
};
knob.oninput = () => {
  if (pressedOnTrack) slideBack();
};
knob.onpointerup = () => {
  if (!isAtEnd()) slideBack();
};
knob.onpointercancel = slideBack;
knob.onblur = slideBack;

// What is left of a view when it is covered, as the server would send it.
export function covered({ game, answers, seats, holder }) {
  return { game, answers, seats, holder, covered: true, log: [] };
}

// The last player's secrets leave the document, not just the screen.
export function wipeTable() {
  for (const id of ["board", "legend", "choices", "log", "facts", "prompt"]) byId(id).replaceChildren();
}

function lower(title, note, { waiting }) {
  wipeTable();
  slideBack();
  byId("curtain-title").textContent = title;
  byId("curtain-note").textContent = note;
  byId("curtain").classList.toggle("waiting", waiting);
  showScreen("curtain", { unfinished: true });
  scrollTo(0, 0);
  byId("curtain-title").focus(); // not the knob, which an arrow key that is still held would move
}

// Until the server says whose turn it is, the curtain names nobody and has no knob.
export function drawWaitingCurtain() {
  lower("Making the move…", "", { waiting: true });
}

export function drawCurtain(view, uncover) {
  const { name } = view.seats[view.holder];
  const lastMove = view.log.map((entry) => `${entryText(view, entry)}.`).join(" ");
  knob.ariaLabel = `Slide if you are ${name}`;
  byId("uncover-label").textContent = knob.ariaLabel;
  knob.onchange = () => {
    if (!isAtEnd()) return;
    slideBack();
    uncover();
  };
  lower(`Pass the screen to ${name}`, lastMove, { waiting: false });
}
