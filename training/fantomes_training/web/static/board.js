// What both boards share: places that are buttons, the arrow keys, a sliding piece, and moves that are plain buttons.
// A place is a square of Geister or a card of Ludicitude.

import { byId, html, redraw, trueKeys } from "./elements.js";

const ARROWS = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

const onBoard = (selector) => byId("board").querySelector(selector);
const placeOf = (key) => onBoard(`[data-key="${key}"]`);

// From the centre of one element to that of another, in pixels.
function offset(from, to) {
  const start = from.getBoundingClientRect();
  const end = to.getBoundingClientRect();
  return {
    x: end.x + end.width / 2 - (start.x + start.width / 2),
    y: end.y + end.height / 2 - (start.y + start.height / 2),
  };
}

// The nearest place that lies in a direction, if any. Straying from the line counts double.
function neighbour(origin, direction) {
  let nearest = null;
  let leastCost = Infinity;
  for (const place of byId("board").querySelectorAll(".place")) {
    const { x, y } = offset(origin, place);
    const along = x * direction.x + y * direction.y;
    const across = Math.abs(x * direction.y + y * direction.x);
    const cost = along + 2 * across;
    if (along > 1 && cost < leastCost) {
      nearest = place;
      leastCost = cost;
    }
  }
  return nearest;
}

export function playerName({ name, agent }) {
  return html("span", { class: "who" }, html("strong", {}, name), agent && ` ${agent}`);
}

// A subclass gives `pieces()`, the children of the board, and may add to its `legend()` and its `choices()`.
export class Board {
  view = null;
  hint = null; // a move to mark
  insight = null; // the beliefs to show
  selected = null; // the square of the ghost that the player has picked
  cursor = null; // the place from which the arrow keys go on, while the board itself has the focus

  // `play` is given the move that a person makes. `memory` outlasts a reload.
  constructor(play, memory) {
    this.play = play;
    this.memory = memory;
    byId("board").onkeydown = (event) => this.followArrow(event);
  }

  get scene() {
    return this.view.scene;
  }

  followArrow(event) {
    const direction = ARROWS[event.key];
    if (!direction || event.altKey) return;
    event.preventDefault();
    const origin = event.target === byId("board") ? placeOf(this.cursor) : event.target;
    const firstPlace = onBoard(".place[tabindex='0']") ?? onBoard(".place");
    const target = origin ? neighbour(origin, direction) : firstPlace;
    target?.focus();
  }

  show(view) {
    const before = this.view;
    const isSame = before !== null && ["stamp", "at", "viewer"].every((key) => view[key] === before[key]);
    this.view = view;
    if (!isSame) {
      this.hint = null;
      this.insight = null;
      this.selected = null;
    }
    byId("board").className = view.game;
    this.draw();
    if (!isSame) this.restFocus();
    if (before !== null && view.at === before.at + 1) this.slide(view.scene.last);
  }

  // In a new position the focus is never on a control that plays, so a key that is pressed twice makes one move.
  // The arrows go on from where it was.
  restFocus() {
    const focused = document.activeElement;
    if (focused.offsetParent && !focused.matches(".target, .exit.open, #choices button")) return;
    this.cursor = focused.dataset.key ?? this.cursor;
    byId("board").focus({ preventScroll: true });
  }

  showHint(move) {
    this.hint = move;
    this.selected = null;
    this.draw();
  }

  showInsight(insight) {
    this.insight = insight;
    this.draw();
  }

  draw() {
    redraw(byId("board"), this.pieces());
    redraw(byId("legend"), this.legend());
    redraw(byId("choices"), this.choices());
  }

  legend() {
    return [];
  }

  // The moves that are made by a button, not on the board.
  choices() {
    return this.view.moves.filter((move) => move.button).map((move) => this.choice(move));
  }

  choice(move, icon) {
    const attributes = {
      class: trueKeys({ primary: move.from != null, hinted: move.action === this.hint?.action }),
      "data-key": move.action,
      onclick: () => this.play(move),
    };
    return html("button", attributes, icon, move.button);
  }

  // Tab stops only at places with a `press`; the arrows reach them all. `words` are for a screen reader.
  place(number, { press, classes, words }, ...children) {
    const { last } = this.scene;
    const hinted = this.hint?.to === number || Boolean(this.hint?.blues?.includes(number));
    const marks = { place: true, hinted, "last-from": last?.from === number, "last-to": last?.to === number };
    const attributes = {
      class: trueKeys({ ...marks, ...classes }),
      "data-key": number,
      "aria-label": trueKeys({ ...words, "last move": last?.to === number, hint: hinted }, ", "),
      "aria-disabled": !press,
      tabindex: press ? 0 : -1,
      onclick: press,
    };
    return html("button", attributes, ...children, hinted && this.hintTag());
  }

  hintTag() {
    const usual = this.hint.blues ? "Blue?" : "Hint";
    return html("span", { class: "hint-tag" }, this.hint.tag ?? usual);
  }

  slide(last) {
    if (last?.from == null || last.to == null || matchMedia("(prefers-reduced-motion)").matches) return;
    const back = offset(placeOf(last.to), placeOf(last.from));
    const piece = placeOf(last.to).querySelector(".moved");
    piece?.animate({ translate: [`${back.x}px ${back.y}px`, "0 0"] }, { duration: 220, easing: "ease-out" });
  }
}
