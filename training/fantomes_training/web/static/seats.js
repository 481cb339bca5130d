// Who takes each seat: a person, or one of the agents that the server offers for it.

import { html, redraw } from "./elements.js";

const SOURCES = { yours: "Your agents", shipped: "Trained agents", scripted: "Scripted players" };

export class Seats {
  // `people` are the seats that people take, and `picked` the agents to prefer for the others.
  constructor(fields, names, people, picked = [], onDraw = null) {
    Object.assign(this, { fields, names, people, picked, onDraw });
  }

  // The first of a seat's offers is its default.
  offer(offers) {
    this.offers = offers;
    this.draw();
  }

  // For each seat an offer, or null for a person.
  chosen() {
    return this.offers.map((offers, seat) =>
      this.people.includes(seat) ? null : (offers.find(({ name }) => name === this.picked[seat]) ?? offers[0]),
    );
  }

  players() {
    return this.chosen().map((offer) => offer && offer.name);
  }

  draw() {
    redraw(
      this.fields,
      this.names.map((name, seat) => html("label", {}, name, this.seatSelect(name, seat))),
    );
    this.onDraw?.();
  }

  seatSelect(seatName, seat) {
    const groups = Object.entries(SOURCES).map(([source, label]) => {
      const offers = this.offers[seat].filter((offer) => offer.source === source);
      const options = offers.map(({ name, fits }) => new Option(fits ? name : `${name} (for other rules)`, name));
      return options.length && html("optgroup", { label }, options);
    });
    const select = html("select", { name: seatName, "data-key": seatName }, new Option("A person", ""), groups);
    select.value = this.players()[seat] ?? "";
    select.onchange = () => {
      this.people = [...this.people.filter((other) => other !== seat), ...(select.value ? [] : [seat])];
      this.picked[seat] = select.value;
      this.draw();
    };
    return select;
  }
}
