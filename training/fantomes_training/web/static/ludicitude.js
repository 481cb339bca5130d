// The Ludicitude board: three rings of cards. Lengths are hundredths of the board's width.

import { Board, playerName } from "./board.js";
import { art, html, svg, those } from "./elements.js";

const RADII = [42.5, 26.8, 11.3];
const CLEARANCE = 6.8;
const SLANT = 5; // how far to one side of a card a bent link leaves it, so that it lies in line with no other
const INKS = ["#ff8b7d", "#7fd6ff", "#f2efe6", "#e08bff", "#ffa63d", "#c4e65a", "#ff7ac0", "#9d9bff"];
const SHARES = Array.from({ length: 25 }, (_, step) => step / 24);
const PACMAN = 2;
const LETTERS = { green: "G", blue: "B", yellow: "Y", magenta: "M", black: "K" };

export function pawnPiece(seat) {
  if (seat === PACMAN) return html("span", { class: "piece pawn pacman" }, art("pacman", "body"));
  const number = html("span", { class: "mark" }, String(seat + 1));
  return html("span", { class: `piece pawn ghost-${seat}` }, art("ghost", "body"), art("eyes"), number);
}

function polar(radius, degrees) {
  const angle = (degrees * Math.PI) / 180;
  return [50 + radius * Math.sin(angle), 50 - radius * Math.cos(angle)];
}

const legendEntry = (icon, words) => html("span", {}, icon, words);

export class LudicitudeBoard extends Board {
  // A card's ring, and its angle in degrees. Card 0 of each track is at the top, and the tracks run clockwise.
  bearing(card) {
    const ring = this.scene.tracks.findIndex((track) => track.includes(card));
    const track = this.scene.tracks[ring];
    return [ring, (360 * track.indexOf(card)) / track.length];
  }

  point(card) {
    const [ring, angle] = this.bearing(card);
    return polar(RADII[ring], angle);
  }

  // A link keeps to the gaps between the rings, and crosses the middle ring between two of its cards.
  route([outer, inner]) {
    const [[from, start], [to, angle]] = [this.bearing(outer), this.bearing(inner)];
    const end = start + ((angle - start + 540) % 360) - 180;
    const angles = to - from === 2 ? [start, Math.floor((start + end) / 90) * 45 + 22.5, end] : [start, end];
    const aside = (ring, turn) => Math.sign(turn) * Math.min(Math.abs(turn) / 3, (SLANT * 50) / (RADII[ring] + 4));
    const [leaving, arriving] = [aside(from, angles[1] - start), aside(to, end - angles.at(-2))];
    angles[0] += leaving;
    angles[angles.length - 1] -= arriving;
    const arcs = angles.slice(1).flatMap((stop, gap) => {
      const [high, low] = [RADII[from + gap] - CLEARANCE, RADII[from + gap + 1] + CLEARANCE];
      return SHARES.map((share) => polar(high + share * (low - high), angles[gap] + share * (stop - angles[gap])));
    });
    return [this.point(outer), ...arcs, this.point(inner)];
  }

  get hasBentLinks() {
    return this.scene.links.some((link) => {
      const [[from, start], [to, end]] = link.map((card) => this.bearing(card));
      return to - from !== 1 || start !== end;
    });
  }

  // Bent links may meet. Each then has its own colour, and a dark edge shows which passes over.
  links() {
    return this.scene.links.map((link, index) => {
      const [points, color] = [this.route(link), this.hasBentLinks ? INKS[index % INKS.length] : null];
      const lines = [svg("polyline", { points, class: "edge" }), svg("polyline", { points })];
      return svg("g", { class: "link-line", color, "data-cards": link.join(" ") }, lines);
    });
  }

  pieces() {
    const rings = RADII.map((r) => svg("circle", { cx: 50, cy: 50, r }));
    const paths = svg("svg", { class: "paths", viewBox: "0 0 100 100", "aria-hidden": true }, rings, this.links());
    const cards = this.scene.cards.map((face, card) => this.card(card, face));
    const onpointerover = ({ target }) => {
      const card = target.closest(".card")?.dataset.key;
      for (const link of paths.querySelectorAll("g")) link.classList.toggle("lit", link.matches(`[data-cards~="${card}"]`));
    };
    return [html("div", { class: those({ rings: true, bent: this.hasBentLinks }), onpointerover }, paths, cards)];
  }

  legend() {
    const { key_cards, unseen } = this.scene;
    const players = this.view.seats.map((each, seat) => legendEntry(pawnPiece(seat), playerName(each)));
    const letters = Object.entries(LETTERS).map(([colour, letter]) =>
      legendEntry(html("span", { class: `patch ${colour}` }, letter), colour),
    );
    return [
      ...players,
      legendEntry(art("star"), "objective"),
      legendEntry(art("die"), "die placed"),
      key_cards.length && legendEntry(art("key"), "bears the key"),
      unseen.length && legendEntry(html("span", { class: "fog" }), "out of sight"),
      unseen.length && legendEntry(html("span", { class: "remembered" }, pawnPiece(PACMAN)), "last seen"),
      ...letters,
    ];
  }

  card(card, { colour, symbol }) {
    const [open, placed, key, unseen] = ["open", "placed", "key_cards", "unseen"].map((set) =>
      this.scene[set].includes(card),
    );
    const move = this.view.moves.find(({ to }) => to === card);
    const pawns = this.scene.pawns.filter((pawn) => (pawn.card ?? pawn.last_seen) === card);
    const names = pawns.map((pawn) => this.view.seats[pawn.seat].name + (pawn.card === null ? " last seen here" : ""));
    const words = {
      [`${colour} ${symbol}`]: true,
      [names.join(", ")]: pawns.length,
      objective: open,
      "die placed": placed,
      "bears the key": key,
      "out of sight": unseen,
      "legal move": move,
    };
    const classes = { card: true, [colour]: true, target: move, taken: pawns.length };
    const place = this.place(
      card,
      { press: move && (() => this.play(move)), classes, words },
      art(symbol, "symbol"),
      unseen && html("span", { class: "fog" }),
      html("span", { class: "name" }, LETTERS[colour]),
      html(
        "span",
        { class: "pawns" },
        pawns.map((pawn) => this.pawn(pawn)),
      ),
      open && art("star"),
      placed && art("die"),
      key && art("key"),
    );
    place.title = `${colour} ${symbol}, card ${card}`;
    [place.style.left, place.style.top] = this.point(card).map((length) => `${length}%`);
    return place;
  }

  pawn({ seat, card }) {
    const { log, at, mover } = this.view;
    const marks = {
      remembered: card === null,
      moved: log[at - 1]?.seat === seat,
      turn: (log[at]?.seat ?? mover) === seat,
    };
    return html("span", { class: those(marks) }, pawnPiece(seat));
  }

  // A key is shown as its symbol, or as a patch of its colour.
  choice(move) {
    const isSymbol = this.scene.cards.some(({ symbol }) => symbol === move.key);
    return super.choice(
      move,
      move.key && (isSymbol ? art(move.key, "icon") : html("span", { class: `icon patch ${move.key}` })),
    );
  }
}
