// The Geister board. What may move where comes from the server, in `view.moves`.

import { Board, playerName } from "./board.js";
import { SHORT_NAME, art, html, trueKeys } from "./elements.js";

const MARKS = { blue: "circle", red: "triangle" };

// The near side's ghosts turn their marked backs to the viewer; the far side's face it.
export function ghostPiece({ colour, near, moved }) {
  const mark = colour ? art(MARKS[colour], "mark") : html("span", { class: "mark" }, "?");
  const classes = trueKeys({ piece: true, spirit: true, [colour ?? "unknown"]: true, near, far: !near, moved });
  return html("span", { class: classes }, art("ghost", "body"), !near && art("eyes"), mark);
}

// The squares in the order in which they are drawn: the far row first.
const DRAWING_ORDER = [5, 4, 3, 2, 1, 0].flatMap((row) => [0, 1, 2, 3, 4, 5].map((column) => 6 * row + column));

const isOdd = (square) => (square + Math.floor(square / 6)) % 2 === 1;

const hasLongName = ({ agent }) => agent?.length > SHORT_NAME;

const pickOne = (list) => list[Math.floor(Math.random() * list.length)];

export class GeisterBoard extends Board {
  // The legal set-ups, while the viewer is to choose one.
  get setUps() {
    return this.view.moves.filter((move) => move.blues);
  }

  // The set-up so far. The next player has another stamp, and so is never shown it.
  get blues() {
    const { draft } = this.memory;
    return this.setUps.length && draft?.stamp === this.view.stamp ? draft.blues : null;
  }

  arrange(blues) {
    this.memory.draft = { stamp: this.view.stamp, blues };
    this.draw();
  }

  shuffle() {
    this.arrange(pickOne(this.setUps).blues);
  }

  draw() {
    if (this.setUps.length && !this.blues) this.shuffle();
    else super.draw();
  }

  pieces() {
    const squares = DRAWING_ORDER.map((square) => this.square(square));
    const exits = this.scene.exits.map((square) => this.exit(square));
    const [near, far] = this.scene.sides;
    const field = html("div", { class: "field" }, html("div", { class: "squares" }, squares), exits);
    return [this.tray(far, false), field, this.tray(near, true)];
  }

  legend() {
    return this.view.seats.filter(hasLongName).map(playerName);
  }

  // A player's name, and the ghosts that they have lost.
  tray({ seat, blue, red, escaped }, near) {
    const player = this.view.seats[seat];
    const colours = [...Array(blue).fill("blue"), ...Array(red).fill("red")];
    const lost = colours.map((colour) => ghostPiece({ colour, near }));
    return html(
      "div",
      { class: "tray" },
      playerName(hasLongName(player) ? { name: player.name } : player),
      escaped && html("span", { class: "escaped" }, "Escaped", ghostPiece({ colour: "blue", near })),
      html(
        "span",
        { class: "lost", role: "img", "aria-label": `lost ${blue} blue, ${red} red` },
        lost.length > 0 && "Lost",
        lost,
      ),
    );
  }

  // The arrow beside a corner. The near side leaves by the far ones.
  exit(square) {
    const own = square >= 30;
    const move = this.view.moves.find(({ from, button }) => button && from === square);
    const [near, far] = this.scene.sides;
    const owner = this.view.seats[own ? near.seat : far.seat];
    const hinted = move && move.action === this.hint?.action;
    const attributes = {
      class: trueKeys({ exit: true, own, right: square % 6, open: move, hinted }),
      "data-key": `exit-${square}`,
      title: `Exit of ${owner.name} at ${this.scene.names[square]}`,
      "aria-disabled": !move,
      tabindex: move ? 0 : -1,
      onclick: move && (() => this.play(move)),
    };
    return html("button", attributes, art("exit", "arrow"));
  }

  // During the set-up, the home squares show the draft.
  ghostOn(square) {
    if (this.blues && this.scene.home.includes(square)) {
      const colour = this.blues.includes(square) ? "blue" : "red";
      return { near: true, colour, owner: this.view.seats[this.view.mover].name };
    }
    return this.scene.ghosts.find((each) => each.square === square);
  }

  // The hinted square takes the hinted ghost, unless the player has picked another that can go there.
  moveTo(square) {
    const moveFrom = (origin) => this.view.moves.find(({ from, to }) => from === origin && to === square);
    const hintedMove = this.hint?.to === square ? moveFrom(this.hint.from) : undefined;
    return moveFrom(this.selected) ?? hintedMove;
  }

  // The tag that says how likely an agent finds it that the ghost is blue, and the same in words.
  beliefOn(square) {
    const belief = this.insight?.beliefs.find((each) => each.square === square);
    if (!belief) return null;
    const chance = `${Math.round(100 * belief.blue)}%`;
    const standIn = this.insight.standIns?.includes(belief.by);
    return {
      tag: html("span", { class: trueKeys({ belief: true, "stand-in": standIn }) }, art("circle"), chance),
      words: `believed ${chance} blue${standIn ? " by a stand-in" : ""}`,
    };
  }

  square(square) {
    const { names, exits, last } = this.scene;
    const ghost = this.ghostOn(square);
    const move = this.moveTo(square);
    const belief = this.beliefOn(square);
    const selected = square === this.selected;
    const words = {
      [names[square]]: true,
      [`${ghost?.colour ?? "unknown"} ghost of ${ghost?.owner}`]: ghost,
      [belief?.words]: belief,
      exit: exits.includes(square),
      selected,
      "legal move": move,
    };
    const hintFrom = square === this.hint?.from && !this.hint.button;
    const classes = { odd: isOdd(square), selected, target: move, taken: ghost, "hint-from": hintFrom };
    return this.place(
      square,
      { press: this.pressOn(square, move), classes, words },
      html("span", { class: "name" }, names[square]),
      ghost && ghostPiece({ ...ghost, moved: last?.to === square }),
      belief?.tag,
    );
  }

  // What a press on the square does, or null if nothing.
  pressOn(square, move) {
    if (move) return () => this.play(move);
    if (this.blues && this.scene.home.includes(square)) return () => this.recolour(square);
    if (!this.view.moves.some(({ from }) => from === square)) return null;
    return () => {
      this.selected = square === this.selected ? null : square;
      this.draw();
    };
  }

  recolour(square) {
    const { blues } = this;
    this.arrange(blues.includes(square) ? blues.filter((each) => each !== square) : [...blues, square]);
  }

  choices() {
    const { blues, hint } = this;
    if (!blues) return super.choices();
    const sorted = blues.toSorted((a, b) => a - b);
    const setUp = this.setUps.find((move) => String(move.blues) === String(sorted));
    const ready = {
      class: "primary",
      "data-key": "ready",
      disabled: setUp ? null : "",
      onclick: () => this.play(setUp),
    };
    return [
      html("button", ready, setUp ? "Ready" : `${blues.length} blue, ${this.scene.home.length - blues.length} red`),
      html("button", { "data-key": "shuffle", onclick: () => this.shuffle() }, "Shuffle"),
      hint && html("button", { "data-key": "adopt", onclick: () => this.arrange(hint.blues) }, "Use these blues"),
    ];
  }
}
