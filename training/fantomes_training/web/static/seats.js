// Who takes each seat: a person, or one of the agents that the server offers for it.

import { SHORT_NAME, html, redraw } from "./elements.js";

const SOURCES = { yours: "Your agents", shipped: "Trained agents", scripted: "Scripted players" };

const wordsFor = ({ name, fits }) => (fits ? name : `${name} (for other rules)`);

export class Seats {
  // `people` are the seats that people take. `former` names the agents that had the seats in an earlier game.
  constructor(fields, names, people, former = [], onDraw = null) {
    Object.assign(this, { fields, names, people, former, onDraw, picked: [] });
  }

  // The first of a seat's offers is its default. A former agent that was only the default is no choice to be kept,
  // and none follows the player into a variant that it does not fit.
  offer(offers) {
    const stays = (former, seat) =>
      this.offers ? offers[seat].some(({ name, fits }) => name === former && fits) : former !== offers[seat][0].name;
    this.former = this.former.map((former, seat) => (stays(former, seat) ? former : null));
    this.offers = offers;
    this.draw();
  }

  // For each seat an offer, or null for a person.
  chosen() {
    return this.offers.map((offers, seat) => {
      const wanted = this.picked[seat] || this.former[seat];
      return this.people.includes(seat) ? null : (offers.find(({ name }) => name === wanted) ?? offers[0]);
    });
  }

  players() {
    return this.chosen().map((offer) => offer && offer.name);
  }

  draw() {
    const fields = this.chosen().map((offer, seat) => {
      const words = offer && wordsFor(offer);
      const inFull = words?.length > SHORT_NAME && html("span", { class: "aside" }, words);
      return html("label", {}, this.names[seat], this.seatSelect(this.names[seat], seat), inFull);
    });
    redraw(this.fields, fields);
    this.onDraw?.();
  }

  seatSelect(seatName, seat) {
    const groups = Object.entries(SOURCES).map(([source, label]) => {
      const offers = this.offers[seat].filter((offer) => offer.source === source);
      const options = offers.map((offer) => new Option(wordsFor(offer), offer.name));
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
