// A control that has just appeared where the last click fell must not take the next one: it may play a move.
// So for as long as a double click can last, an invisible shield lies over that spot.

import { byId } from "./elements.js";

const DOUBLE_CLICK_MS = 500;
const shield = byId("shield");
let spot = null; // where the last click fell
let timer = null;

function noteSpot({ clientX, clientY }) {
  spot = { x: clientX, y: clientY };
}

addEventListener("pointerdown", noteSpot, { capture: true });
// Nor may a held Enter key press one control after another.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});
shield.onmousedown = (event) => event.preventDefault(); // the focus stays where it is

export function raiseShield() {
  if (!spot) return;
  shield.style.left = `${spot.x}px`;
  shield.style.top = `${spot.y}px`;
  shield.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(() => {
    shield.hidden = true;
  }, DOUBLE_CLICK_MS);
}

function controlAtSpot() {
  if (!spot) return undefined;
  return document.elementsFromPoint(spot.x, spot.y).find((each) => each.matches("button, a, label, input, select"));
}

// What stays the same when a control is drawn anew.
const identity = (control) => control?.id || control?.dataset.key || control;

// Runs `draw`, and raises the shield if that puts another control on the spot.
// A square that is drawn anew is still the same control, unless somebody has `moved`.
export function shielding(draw, { moved = false } = {}) {
  const before = controlAtSpot();
  draw();
  const after = controlAtSpot();
  const isAnother = moved ? after !== before : identity(after) !== identity(before);
  if (isAnother) raiseShield();
}
