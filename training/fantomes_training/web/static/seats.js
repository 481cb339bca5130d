// Who takes each seat: a person, or one of the agents that the server offers for it.

import { SHORT_NAME, html, redraw } from "./elements.js";

const SOURCES = { yours: "Your agents", shipped: "Trained agents", scripted: "Scripted players" };

const wordsFor = ({ name, fits }) => (fits ? name : `${name} (for other rules)`);

// The numbers of those `seats` of a view that pass the test.
export function seatsWhere(seats, test) {
  return [...seats.keys()].filter((seat) => test(seats[seat]));
}

export class Seats {
  offers = null; // by seat. The first of a seat's offers is its default
  picked = []; // by seat, the agent that the player has picked
  variantChanged = false; // since the earlier game

  // `people` are the seats that people take. `former` names the agents that had the seats in an earlier game.
  constructor(container, names, { people, former = [], onDraw = () => {} }) {
    this.container = container;
    this.names = names;
    this.people = people;
    this.former = former;
    this.onDraw = onDraw;
  }

  offer(offers) {
    this.former = this.former.map((agent, seat) => (this.keeps(agent, offers[seat]) ? agent : null));
    this.offers = offers;
    this.draw();
  }

  // A former agent that was only the default is no choice to be kept,
  // and none follows the player into a variant that it does not fit.
  keeps(agent, offers) {
    if (this.variantChanged) return offers.some(({ name, fits }) => name === agent && fits);
    return agent !== offers[0].name;
  }

  seatPeople(people) {
    this.people = people;
    this.draw();
  }

  // For each seat an offer, or null for a person.
  chosen() {
    return this.offers.map((offers, seat) => {
      if (this.people.includes(seat)) return null;
      const wanted = this.picked[seat] || this.former[seat];
      return offers.find(({ name }) => name === wanted) ?? offers[0];
    });
  }

  players() {
    return this.chosen().map((offer) => offer?.name ?? null);
  }

  draw() {
    const fields = this.chosen().map((offer, seat) => {
      const words = offer ? wordsFor(offer) : "";
      const inFull = words.length > SHORT_NAME && html("span", { class: "aside" }, words);
      return html("label", {}, this.names[seat], this.select(seat), inFull);
    });
    redraw(this.container, fields);
    this.onDraw();
  }

  select(seat) {
    const groups = Object.entries(SOURCES).map(([source, label]) => {
      const offers = this.offers[seat].filter((offer) => offer.source === source);
      const options = offers.map((offer) => new Option(wordsFor(offer), offer.name));
      return options.length > 0 && html("optgroup", { label }, options);
    });
    const name = this.names[seat];
    const select = html("select", { name, "data-key": name }, new Option("A person", ""), groups);
    select.value = this.players()[seat] ?? "";
    select.onchange = () => {
      this.picked[seat] = select.value;
      const others = this.people.filter((other) => other !== seat);
      this.seatPeople(select.value ? others : [...others, seat]);
    };
    return select;
  }
}
