// The Geister board. What may move where comes from the server, in `view.moves`.

import { Board, playerName } from "./board.js";
import { art, html, those } from "./elements.js";

const MARKS = { blue: "circle", red: "triangle" };

// The near side's ghosts turn their marked backs to the viewer; the far side's face it.
export function ghostPiece({ colour, near, moved }) {
  const mark = colour ? art(MARKS[colour], "mark") : html("span", { class: "mark" }, "?");
  const classes = those({ piece: true, spirit: true, [colour ?? "unknown"]: true, near, far: !near, moved });
  return html("span", { class: classes }, art("ghost", "body"), !near && art("eyes"), mark);
}

const pickOne = (list) => list[Math.floor(Math.random() * list.length)];

export class GeisterBoard extends Board {
  // The legal set-ups, while the viewer is to choose one.
  get setUps() {
    return this.view.moves.filter((move) => move.blues);
  }

  showHint(move) {
    this.selected = move.from;
    this.blues = move.blues && new Set(move.blues);
    super.showHint(move);
  }

  pieces() {
    this.blues = this.setUps.length ? (this.blues ?? new Set(pickOne(this.setUps).blues)) : null;
    const squares = this.scene.names.map((_, k) => this.square(30 - 6 * Math.floor(k / 6) + (k % 6)));
    const [near, far] = this.scene.sides;
    return [this.tray(far, false), html("div", { class: "squares" }, squares), this.tray(near, true)];
  }

  tray({ seat, blue, red }, near) {
    const lost = [...Array(blue).fill("blue"), ...Array(red).fill("red")].map((colour) => ghostPiece({ colour, near }));
    return html(
      "div",
      { class: "tray" },
      playerName(this.view.seats[seat]),
      html(
        "span",
        { class: "lost", role: "img", "aria-label": `lost ${blue} blue, ${red} red` },
        lost.length && "Lost",
        lost,
      ),
    );
  }

  ghostOn(square) {
    if (!this.blues || !this.scene.home.includes(square))
      return this.scene.ghosts.find((each) => each.square === square);
    return {
      near: true,
      colour: this.blues.has(square) ? "blue" : "red",
      owner: this.view.seats[this.view.mover].name,
    };
  }

  square(square) {
    const { names, exits, last } = this.scene;
    const [ghost, exit] = [this.ghostOn(square), exits.includes(square)];
    const move = this.view.moves.find(({ from, to }) => from === this.selected && to === square);
    const belief = this.insight?.beliefs.find((each) => each.square === square);
    const chance = belief && `${Math.round(100 * belief.blue)}%`;
    const selected = square === this.selected;
    const words = {
      [names[square]]: true,
      [`${ghost?.colour ?? "unknown"} ghost of ${ghost?.owner}`]: ghost,
      [`believed ${chance} blue`]: belief,
      exit,
      selected,
      "legal move": move,
    };
    const classes = { odd: (square + Math.floor(square / 6)) % 2, selected, target: move, taken: ghost };
    return this.place(
      square,
      { press: this.pressOn(square, move), classes, words },
      exit && art("exit", square % 6 ? "exit right" : "exit"),
      html("span", { class: "name" }, names[square]),
      ghost && ghostPiece({ ...ghost, moved: last?.to === square }),
      belief && html("span", { class: "belief" }, art("circle"), chance),
    );
  }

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
    if (!this.blues.delete(square)) this.blues.add(square);
    this.draw();
  }

  choices() {
    if (!this.blues) return super.choices();
    const { size } = this.blues;
    const chosen = this.setUps.find(
      ({ blues }) => blues.length === size && blues.every((each) => this.blues.has(each)),
    );
    const shuffle = () => {
      this.blues = null;
      this.draw();
    };
    const ready = {
      class: "primary",
      "data-key": "ready",
      disabled: chosen ? null : "",
      onclick: () => this.play(chosen),
    };
    return [
      html("button", ready, chosen ? "Ready" : `${size} blue, ${this.scene.home.length - size} red`),
      html("button", { "data-key": "shuffle", onclick: shuffle }, "Shuffle"),
    ];
  }
}
