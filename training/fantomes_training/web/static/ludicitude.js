// The Ludicitude board: three rings of cards. Lengths are hundredths of the board's width.

import { Board, playerName } from "./board.js";
import { art, html, svg, trueKeys } from "./elements.js";

const RADII = [42.5, 26.8, 11.3]; // of the outer, middle and inner rings
const CLEARANCE = 6.8; // between a ring and the links that run beside it
const SLANT = 5; // how far to one side of a card a bent link leaves it, so that it lies in line with no other
const INKS = ["#ff8b7d", "#7fd6ff", "#f2efe6", "#e08bff", "#ffa63d", "#c4e65a", "#ff7ac0", "#9d9bff"];
const ARC_STEPS = 24; // the straight lines that an arc is drawn with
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

const between = (start, end, share) => start + share * (end - start);

// The points of an arc from one angle to another, across the gap inside ring `ring`.
function arc(ring, startAngle, endAngle) {
  const outer = RADII[ring] - CLEARANCE;
  const inner = RADII[ring + 1] + CLEARANCE;
  const shares = Array.from({ length: ARC_STEPS + 1 }, (_, step) => step / ARC_STEPS);
  return shares.map((share) => polar(between(outer, inner, share), between(startAngle, endAngle, share)));
}

// By how many degrees a link that turns by `turn` degrees leans, where it meets a card of this ring.
function slant(ring, turn) {
  const most = (SLANT * 50) / (RADII[ring] + 4);
  return Math.sign(turn) * Math.min(Math.abs(turn) / 3, most);
}

// Picks out the links of the card under the pointer.
function lightLinks({ target }) {
  const card = target.closest(".card")?.dataset.key;
  for (const link of document.querySelectorAll(".link-line")) {
    link.classList.toggle("lit", link.matches(`[data-cards~="${card}"]`));
  }
}

const legendEntry = (icon, words) => html("span", {}, icon, words);

export class LudicitudeBoard extends Board {
  // A card's ring, and its angle in degrees. Card 0 of each track is at the top, and the tracks run clockwise.
  bearing(card) {
    const ring = this.scene.tracks.findIndex((track) => track.includes(card));
    const track = this.scene.tracks[ring];
    return { ring, angle: (360 * track.indexOf(card)) / track.length };
  }

  point(card) {
    const { ring, angle } = this.bearing(card);
    return polar(RADII[ring], angle);
  }

  // A link keeps to the gaps between the rings, and crosses the middle ring between two of its cards.
  route([outerCard, innerCard]) {
    const outer = this.bearing(outerCard);
    const inner = this.bearing(innerCard);
    const shorterTurn = ((inner.angle - outer.angle + 540) % 360) - 180;
    const start = outer.angle;
    const end = start + shorterTurn;
    let arcs;
    if (inner.ring === outer.ring + 1) {
      arcs = arc(outer.ring, start + slant(outer.ring, shorterTurn), end - slant(inner.ring, shorterTurn));
    } else {
      const crossing = Math.floor((start + end) / 90) * 45 + 22.5; // the middle ring has a card every 45°
      arcs = [
        ...arc(0, start + slant(0, crossing - start), crossing),
        ...arc(1, crossing, end - slant(2, end - crossing)),
      ];
    }
    return [this.point(outerCard), ...arcs, this.point(innerCard)];
  }

  get hasBentLinks() {
    return this.scene.links.some((link) => {
      const [outer, inner] = link.map((card) => this.bearing(card));
      return inner.ring !== outer.ring + 1 || inner.angle !== outer.angle;
    });
  }

  // Bent links may meet. Each then has its own colour, and a dark edge shows which passes over.
  links() {
    return this.scene.links.map((link, index) => {
      const points = this.route(link);
      const color = this.hasBentLinks ? INKS[index % INKS.length] : null;
      const lines = [svg("polyline", { points, class: "edge" }), svg("polyline", { points })];
      return svg("g", { class: "link-line", color, "data-cards": link.join(" ") }, lines);
    });
  }

  pieces() {
    const rings = RADII.map((r) => svg("circle", { cx: 50, cy: 50, r }));
    const paths = svg("svg", { class: "paths", viewBox: "0 0 100 100", "aria-hidden": true }, rings, this.links());
    const cards = this.scene.cards.map((face, card) => this.card(card, face));
    const attributes = { class: trueKeys({ rings: true, bent: this.hasBentLinks }), onpointerover: lightLinks };
    return [html("div", attributes, paths, cards)];
  }

  legend() {
    const hasKey = this.scene.key_cards.length > 0;
    const hasFog = this.scene.unseen.length > 0;
    const players = this.view.seats.map((each, seat) => legendEntry(pawnPiece(seat), playerName(each)));
    const letters = Object.entries(LETTERS).map(([colour, letter]) =>
      legendEntry(html("span", { class: `patch ${colour}` }, letter), colour),
    );
    return [
      ...players,
      legendEntry(art("star"), "objective"),
      legendEntry(art("die"), "die placed"),
      hasKey && legendEntry(art("key"), "bears the key"),
      hasFog && legendEntry(html("span", { class: "fog" }), "out of sight"),
      hasFog && legendEntry(html("span", { class: "remembered" }, pawnPiece(PACMAN)), "last seen"),
      ...letters,
    ];
  }

  card(card, { colour, symbol }) {
    const open = this.scene.open.includes(card);
    const placed = this.scene.placed.includes(card);
    const key = this.scene.key_cards.includes(card);
    const unseen = this.scene.unseen.includes(card);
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
    const pieces = pawns.map((pawn) => this.pawn(pawn));
    const place = this.place(
      card,
      { press: move && (() => this.play(move)), classes, words },
      art(symbol, "symbol"),
      unseen && html("span", { class: "fog" }),
      html("span", { class: "name" }, LETTERS[colour]),
      html("span", { class: "pawns" }, pieces),
      open && art("star"),
      placed && art("die"),
      key && art("key"),
    );
    place.title = `${colour} ${symbol}, card ${card}`;
    const [left, top] = this.point(card);
    place.style.left = `${left}%`;
    place.style.top = `${top}%`;
    return place;
  }

  pawn({ seat, card }) {
    const { log, at, mover } = this.view;
    const marks = {
      remembered: card === null,
      moved: log[at - 1]?.seat === seat,
      turn: (log[at]?.seat ?? mover) === seat,
    };
    return html("span", { class: trueKeys(marks) }, pawnPiece(seat));
  }

  // A key is shown as its symbol, or as a patch of its colour.
  choice(move) {
    if (!move.key) return super.choice(move);
    const isColour = move.key in LETTERS;
    const icon = isColour ? html("span", { class: `icon patch ${move.key}` }) : art(move.key, "icon");
    return super.choice(move, icon);
  }
}
