// The menu: a game, its variant, and who takes each seat. The server says what there is to choose from.

import { byId, html, redraw } from "./elements.js";
import { ghostPiece } from "./geister.js";
import { pawnPiece } from "./ludicitude.js";
import { nameGame, showScreen } from "./screens.js";
import { call, report } from "./server.js";
import { raiseShield } from "./shield.js";

const SOURCES = { yours: "Your agents", shipped: "Trained agents", scripted: "Scripted players" };

export async function startGame(wish) {
  raiseShield();
  try {
    location.hash = (await call("games", wish)).id;
  } catch (error) {
    report(error);
  }
}

export class Menu {
  constructor(games, first) {
    this.games = games;
    const ghosts = [{ colour: "blue", near: true }, { colour: null }, { colour: "red", near: true }];
    byId("cover-geister").append(...ghosts.map(ghostPiece));
    byId("cover-ludicitude").append(...[0, 1, 2].map(pawnPiece));
    byId("curtain-art").append(ghostPiece({ colour: null }));
    for (const radio of byId("menu").elements.game) {
      radio.onchange = () => this.chooseGame(radio.value);
    }
    byId("menu").onsubmit = (event) => {
      event.preventDefault();
      startGame({ game: this.game, answers: this.answers, players: this.players() });
    };
    this.game = first;
  }

  // The menu opens as the game that was just `played` was set up.
  show(played) {
    showScreen("menu");
    if (played) this.chooseGame(played.game, played.answers, played.seats);
    else if (this.offers) nameGame(this.game, this.games[this.game].title);
    else this.chooseGame(this.game);
  }

  chooseGame(game, answers = {}, seats = null) {
    const { title, line_ups, questions } = this.games[game];
    const people = seats?.flatMap(({ agent }, seat) => (agent === null ? [seat] : [])) ?? Object.values(line_ups)[0];
    const picked = seats?.map(({ agent }) => agent) ?? [];
    Object.assign(this, { game, answers: { ...answers }, people, picked, offers: null });
    byId("menu").elements.game.value = game;
    nameGame(game, title);
    const fields = Object.entries(questions).map(([question, choices]) => {
      const onchange = (event) => this.answer(question, event.target.value);
      const options = choices.map((answer) => new Option(answer, answer, false, answer === answers[question]));
      return html("label", {}, question, html("select", { name: question, onchange }, options));
    });
    byId("questions").replaceChildren(...fields);
    this.fetchOffers();
  }

  answer(question, answer) {
    this.answers[question] = answer;
    this.fetchOffers();
  }

  // Which agents can play, and which is the default, depends on the variant.
  async fetchOffers() {
    const request = (this.request = call("agents", { game: this.game, answers: this.answers }));
    byId("start").disabled = byId("seats").inert = byId("line-ups").inert = true;
    try {
      const offers = await request;
      if (request !== this.request) return;
      this.offers = offers;
      this.drawSeats();
      byId("start").disabled = byId("seats").inert = byId("line-ups").inert = false;
    } catch (error) {
      report(error, () => this.fetchOffers());
    }
  }

  // For each seat an agent's name, or null for a person.
  players() {
    return this.offers.map((offers, seat) =>
      this.people.includes(seat) ? null : (offers.find(({ name }) => name === this.picked[seat]) ?? offers[0]).name,
    );
  }

  drawSeats() {
    const { seats, line_ups } = this.games[this.game];
    const chips = Object.entries(line_ups).map(([name, people]) => {
      const pressed = String(people) === String(this.people.toSorted());
      const onclick = () => {
        this.people = people;
        this.drawSeats();
      };
      return html("button", { type: "button", "data-key": name, "aria-pressed": pressed, onclick }, name);
    });
    redraw(byId("line-ups"), chips);
    redraw(
      byId("seats"),
      seats.map((name, seat) => html("label", {}, name, this.seatSelect(name, seat))),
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
      this.drawSeats();
    };
    return select;
  }
}
