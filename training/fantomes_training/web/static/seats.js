// Who takes each seat: a row of usual line-ups, and a list of agents for each seat.

import { html, redraw } from "./elements.js";

const SOURCES = { yours: "Your agents", shipped: "Trained agents", scripted: "Scripted players" };

export class Seats {
  // `people` are the seats that people take, and `picked` the agents to prefer for the others.
  constructor(chips, fields, game, people, picked = []) {
    Object.assign(this, { chips, fields, game, people, picked });
  }

  // The agents that the server offers for each seat; the first is the default.
  offer(offers) {
    this.offers = offers;
    this.draw();
  }

  // For each seat an agent's name, or null for a person.
  players() {
    return this.offers.map((offers, seat) =>
      this.people.includes(seat) ? null : (offers.find(({ name }) => name === this.picked[seat]) ?? offers[0]).name,
    );
  }

  draw() {
    const chips = Object.entries(this.game.line_ups).map(([name, people]) => {
      const pressed = String(people) === String(this.people.toSorted());
      const onclick = () => {
        this.people = people;
        this.draw();
      };
      return html("button", { type: "button", "data-key": name, "aria-pressed": pressed, onclick }, name);
    });
    redraw(this.chips, chips);
    redraw(
      this.fields,
      this.game.seats.map((name, seat) => html("label", {}, name, this.seatSelect(name, seat))),
    );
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
