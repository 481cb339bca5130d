// The menu: a game, its variant and its players, or a replay or a puzzle. The server says what there is to choose.
// A variant is a set of answers to the menu's questions, such as "Board: Cross".

import { catalogue } from "./catalogue.js";
import { byId, html, redraw } from "./elements.js";
import { ghostPiece } from "./geister.js";
import { pawnPiece } from "./ludicitude.js";
import { openGame, openGivenReplay, openPuzzle } from "./opening.js";
import { nameGame, showScreen } from "./screens.js";
import { Seats, seatsWhere } from "./seats.js";
import { call, report } from "./server.js";
import { offerUnfinishedGames } from "./unfinished.js";

const form = byId("menu");

function drawCovers() {
  const ghosts = [{ colour: "blue", near: true }, { colour: null }, { colour: "red", near: true }];
  byId("cover-geister").append(...ghosts.map(ghostPiece));
  byId("cover-ludicitude").append(...[0, 1, 2].map(pawnPiece));
  byId("curtain-art").append(ghostPiece({ colour: null }));
}

function puzzleButton(plies, index) {
  const number = index + 1;
  const words = `Puzzle ${number}, of ${plies} moves`;
  const attributes = { type: "button", "aria-label": words, title: words, onclick: () => openPuzzle(number) };
  return html("button", attributes, String(number));
}

function offerGivenReplay() {
  const button = byId("given-replay");
  button.hidden = !catalogue.replay;
  button.textContent = `Open ${catalogue.replay}`;
  button.onclick = openGivenReplay;
}

function allowStart(allowed) {
  byId("start").disabled = !allowed;
  byId("players").inert = !allowed;
}

export class Menu {
  game = catalogue.first;
  seats = null;
  latestRequest = null;

  constructor() {
    drawCovers();
    byId("puzzles").append(...catalogue.puzzles.map(puzzleButton));
    offerGivenReplay();
    for (const radio of form.elements.game) radio.onchange = () => this.chooseGame(radio.value);
    form.onsubmit = (event) => {
      event.preventDefault();
      openGame("games", { game: this.game, answers: this.answers(), players: this.seats.players() });
    };
  }

  // The menu opens as the game of `lastView` was set up. A replay or a puzzle only chooses the game.
  show(lastView) {
    showScreen("menu", { unfinished: false });
    this.catchUp();
    const game = lastView?.game ?? this.game;
    if (lastView && !lastView.recording && !lastView.puzzle) this.chooseGame(game, lastView.answers, lastView.seats);
    else if (game === this.game && this.seats?.offers) nameGame(game);
    else this.chooseGame(game);
  }

  catchUp() {
    offerUnfinishedGames();
  }

  chooseGame(game, answers = {}, formerSeats = null) {
    const { seats: names, line_ups, questions } = catalogue.games[game];
    this.game = game;
    form.elements.game.value = game;
    nameGame(game);
    const [firstLineUp] = Object.values(line_ups);
    this.seats = new Seats(byId("seats"), names, {
      people: formerSeats ? seatsWhere(formerSeats, ({ agent }) => agent === null) : firstLineUp,
      former: formerSeats?.map(({ agent }) => agent),
      onDraw: () => this.drawShortcuts(),
    });
    const fields = Object.keys(questions).map((question) => this.field(question, answers[question]));
    byId("questions").replaceChildren(...fields);
    this.fetchOffers();
  }

  field(question, chosen) {
    const answers = catalogue.games[this.game].questions[question];
    const options = answers.map((answer) => new Option(answer, answer, false, answer === chosen));
    const select = html("select", { name: question, onchange: () => this.changeVariant() }, options);
    return html("label", {}, question, select);
  }

  answers() {
    const selects = [...byId("questions").querySelectorAll("select")];
    return Object.fromEntries(selects.map(({ name, value }) => [name, value]));
  }

  // The usual line-ups, and the way to the variant that a chosen agent was trained on.
  drawShortcuts() {
    const lineUps = Object.entries(catalogue.games[this.game].line_ups);
    const buttons = lineUps.map(([name, people]) => this.lineUpButton(name, people));
    redraw(byId("line-ups"), buttons);
    const misfit = this.seats.chosen().find((offer) => offer && !offer.fits)?.name;
    byId("its-rules").hidden = !misfit;
    byId("its-rules").textContent = `Use the rules that ${misfit} knows`;
    byId("its-rules").onclick = () => this.useRulesOf(misfit);
  }

  lineUpButton(name, people) {
    const pressed = String(people) === String(this.seats.people.toSorted());
    const onclick = () => this.seats.seatPeople(people);
    return html("button", { type: "button", "data-key": name, "aria-pressed": pressed, onclick }, name);
  }

  useRulesOf(agent) {
    const answers = catalogue.games[this.game].made_for[agent];
    for (const [question, answer] of Object.entries(answers)) form.elements[question].value = answer;
    this.changeVariant();
  }

  changeVariant() {
    this.seats.variantChanged = true;
    this.fetchOffers();
  }

  // Which agents can play, and which is the default, depends on the variant.
  async fetchOffers() {
    const request = call("agents", { game: this.game, answers: this.answers() });
    this.latestRequest = request;
    allowStart(false);
    try {
      const offers = await request;
      if (request !== this.latestRequest) return;
      this.seats.offer(offers);
      allowStart(true);
    } catch (error) {
      report(error, () => this.fetchOffers());
    }
  }
}
