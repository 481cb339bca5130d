// What both boards share: places that are buttons, the arrow keys, a sliding piece, and moves that are plain buttons.

import { byId, html, redraw, those } from "./elements.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const find = (selector) => byId("board").querySelector(selector);
const placeOf = (key) => find(`[data-key="${key}"]`);

function centre(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

// An arrow key moves the focus to the nearest place that lies its way.
function followArrow(event, origin) {
  if (!ARROWS[event.key] || event.altKey) return;
  event.preventDefault();
  if (!origin) return (find(".place[tabindex='0']") ?? find(".place"))?.focus();
  const [[x, y], [right, down]] = [centre(origin), ARROWS[event.key]];
  const ahead = [...byId("board").querySelectorAll(".place")]
    .map((place) => {
      const [toX, toY] = centre(place);
      const along = (toX - x) * right + (toY - y) * down;
      return { place, along, cost: along + 2 * Math.abs((toX - x) * down + (toY - y) * right) };
    })
    .filter(({ along }) => along > 1);
  ahead.sort((a, b) => a.cost - b.cost)[0]?.place.focus();
}

export const playerName = ({ name, agent }) =>
  html("span", { class: "who" }, html("strong", {}, name), agent && ` ${agent}`);

// A subclass gives `pieces()`, the children of the board, and may add to its `legend()` and its `choices()`.
export class Board {
  // `memory` outlasts a reload.
  constructor(play, memory) {
    Object.assign(this, { play, memory });
    byId("board").onkeydown = (event) =>
      followArrow(event, event.target === byId("board") ? placeOf(this.cursor) : event.target);
  }

  show(view) {
    const [stepped, same] = [
      view.at === this.view?.at + 1,
      view.stamp === this.view?.stamp && view.at === this.view.at && view.viewer === this.view.viewer,
    ];
    Object.assign(this, { view, scene: view.scene });
    if (!same) Object.assign(this, { hint: null, insight: null, selected: null });
    byId("board").className = view.game;
    this.draw();
    if (!same) this.restFocus();
    if (stepped) this.slide(view.scene.last);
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
    Object.assign(this, { hint: move, selected: null });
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

  choices() {
    return this.view.moves.filter((move) => move.button).map((move) => this.choice(move));
  }

  choice(move, icon) {
    const classes = { primary: move.from != null, hinted: move.action === this.hint?.action };
    const attributes = { "data-key": move.action, class: those(classes) };
    return html("button", { ...attributes, onclick: () => this.play(move) }, icon, move.button);
  }

  // Tab stops only at places with a `press`; the arrows reach them all. `words` are for a screen reader.
  place(number, { press, classes, words }, ...children) {
    const { last } = this.scene;
    const hinted = this.hint?.to === number || Boolean(this.hint?.blues?.includes(number));
    const marks = { place: true, hinted, "last-from": last?.from === number, "last-to": last?.to === number };
    const attributes = {
      class: those({ ...marks, ...classes }),
      "data-key": number,
      "aria-label": those({ ...words, "last move": last?.to === number, hint: hinted }, ", "),
      "aria-disabled": !press,
      tabindex: press ? 0 : -1,
      onclick: press,
    };
    const tag = this.hint?.tag ?? (this.hint?.blues ? "Blue?" : "Hint");
    return html("button", attributes, ...children, hinted && html("span", { class: "hint-tag" }, tag));
  }

  slide(last) {
    if (last?.from == null || last.to == null || matchMedia("(prefers-reduced-motion)").matches) return;
    const [from, to] = [last.from, last.to].map(placeOf);
    const [[fromX, fromY], [toX, toY]] = [centre(from), centre(to)];
    const frames = { translate: [`${fromX - toX}px ${fromY - toY}px`, "0 0"] };
    to.querySelector(".moved")?.animate(frames, { duration: 220, easing: "ease-out" });
  }
}
