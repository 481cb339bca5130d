// A control that has just appeared where the last click fell must not take the next one: it may play a move.
// So for as long as a double click can last, an invisible shield lies over that spot.

import { byId } from "./elements.js";

const DOUBLE_CLICK_MS = 500;
const shield = byId("shield");
let spot = null;
let timer = null;

addEventListener("pointerdown", ({ clientX, clientY }) => (spot = [clientX, clientY]), { capture: true });
// Nor may a held Enter key press one control after another.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
shield.onmousedown = (event) => event.preventDefault(); // the focus stays where it is

const controlAtSpot = () =>
  spot && document.elementsFromPoint(...spot).find((each) => each.matches("button, a, label, input, select"));

export function raiseShield() {
  if (!spot) return;
  [shield.style.left, shield.style.top] = spot.map((length) => `${length}px`);
  shield.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(() => (shield.hidden = true), DOUBLE_CLICK_MS);
}

const nameOf = (control) => control && (control.id || control.dataset.key || control);

// Runs `draw`, and raises the shield if that puts another control on the spot.
// A place that is drawn anew is still the same control, unless a move has given it a new `meaning`.
export function shielding(draw, { meaning } = {}) {
  const before = controlAtSpot();
  draw();
  const after = controlAtSpot();
  if (meaning ? after !== before : nameOf(after) !== nameOf(before)) raiseShield();
}
