// The menu: a game, its variant and its players, or a replay or a puzzle. The server says what there is to choose.

import { byId, html, redraw } from "./elements.js";
import { ghostPiece } from "./geister.js";
import { pawnPiece } from "./ludicitude.js";
import { openGame, openGivenReplay } from "./opening.js";
import { nameGame, showScreen } from "./screens.js";
import { Seats } from "./seats.js";
import { call, report } from "./server.js";

function offerStudies({ puzzles, replay }) {
  const buttons = puzzles.map((plies, index) => {
    const [number, onclick] = [index + 1, () => openGame("puzzles", { number })];
    const words = `Puzzle ${number}, of ${plies} moves`;
    return html("button", { type: "button", "aria-label": words, title: words, onclick }, String(number));
  });
  byId("puzzles").append(...buttons);
  Object.assign(byId("given-replay"), { hidden: !replay, textContent: `Open ${replay}`, onclick: openGivenReplay });
}

export class Menu {
  constructor(offered) {
    Object.assign(this, { games: offered.games, game: offered.first });
    const ghosts = [{ colour: "blue", near: true }, { colour: null }, { colour: "red", near: true }];
    byId("cover-geister").append(...ghosts.map(ghostPiece));
    byId("cover-ludicitude").append(...[0, 1, 2].map(pawnPiece));
    byId("curtain-art").append(ghostPiece({ colour: null }));
    for (const radio of byId("menu").elements.game) radio.onchange = () => this.chooseGame(radio.value);
    byId("menu").onsubmit = (event) => {
      event.preventDefault();
      openGame("games", { game: this.game, answers: this.answers(), players: this.seats.players() });
    };
    offerStudies(offered);
  }

  // The menu opens as the game that was just `played` was set up.
  show(played) {
    showScreen("menu");
    if (played?.recording || played?.puzzle) this.chooseGame(played.game);
    else if (played) this.chooseGame(played.game, played.answers, played.seats);
    else if (this.seats?.offers) nameGame(this.game, this.games[this.game].title);
    else this.chooseGame(this.game);
  }

  chooseGame(game, answers = {}, seats = null) {
    const { title, seats: names, line_ups, questions } = this.games[game];
    const people = seats?.flatMap(({ agent }, seat) => (agent === null ? [seat] : [])) ?? Object.values(line_ups)[0];
    const former = seats?.map(({ agent }) => agent);
    this.seats = new Seats(byId("seats"), names, people, former, () => this.drawShortcuts());
    this.game = byId("menu").elements.game.value = game;
    nameGame(game, title);
    const fields = Object.entries(questions).map(([question, choices]) => {
      const options = choices.map((answer) => new Option(answer, answer, false, answer === answers[question]));
      return html("label", {}, question, html("select", { name: question, onchange: () => this.fetchOffers() }, options));
    });
    byId("questions").replaceChildren(...fields);
    this.fetchOffers();
  }

  // The usual line-ups, and the way to the variant that a chosen agent was trained on.
  drawShortcuts() {
    const { seats } = this;
    const { line_ups, made_for } = this.games[this.game];
    const chips = Object.entries(line_ups).map(([name, people]) => {
      const pressed = String(people) === String(seats.people.toSorted());
      const onclick = () => Object.assign(seats, { people }).draw();
      return html("button", { type: "button", "data-key": name, "aria-pressed": pressed, onclick }, name);
    });
    redraw(byId("line-ups"), chips);
    const misfit = seats.chosen().find((offer) => offer && !offer.fits)?.name;
    const onclick = () => {
      for (const [question, answer] of Object.entries(made_for[misfit])) byId("menu").elements[question].value = answer;
      this.fetchOffers();
    };
    Object.assign(byId("its-rules"), { hidden: !misfit, textContent: `Use the rules that ${misfit} knows`, onclick });
  }

  answers() {
    return Object.fromEntries([...byId("questions").querySelectorAll("select")].map(({ name, value }) => [name, value]));
  }

  // Which agents can play, and which is the default, depends on the variant.
  async fetchOffers() {
    const request = (this.request = call("agents", { game: this.game, answers: this.answers() }));
    byId("start").disabled = byId("players").inert = true;
    try {
      const offers = await request;
      if (request !== this.request) return;
      this.seats.offer(offers);
      byId("start").disabled = byId("players").inert = false;
    } catch (error) {
      report(error, () => this.fetchOffers());
    }
  }
}
