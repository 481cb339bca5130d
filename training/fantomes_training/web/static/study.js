// Studying a game: another side's view, another game of the file or another puzzle, playing on, and the review.

import { byId } from "./elements.js";
import { openGame, openSibling } from "./opening.js";
import { isLatest } from "./panel.js";
import { drawReview, markMistakes } from "./review.js";
import { Seats } from "./seats.js";
import { call, report } from "./server.js";

const isPerson = ({ agent }) => agent === null || agent === "person"; // the latter in a replay

export class Study {
  constructor(table) {
    Object.assign(this, { table, mistakes: [] });
    byId("viewer").onchange = ({ target }) => {
      table.memory.reviewShown = false;
      table.lookAs(target.value);
    };
    byId("game-number").onchange = ({ target }) => {
      if (!target.reportValidity()) return;
      openSibling(table.id, target.valueAsNumber, { at: 0, viewer: table.memory.viewer });
    };
    byId("next-puzzle").onclick = () => openGame("puzzles", { number: table.view.puzzle.number + 1 });
    byId("play-on").onclick = ({ target }) => {
      if (target.ariaDisabled !== "true") this.offerSeats().catch((error) => table.fail(error));
    };
    byId("show-review").onclick = () => {
      table.memory.reviewShown = !this.reviewing;
      table.board.showInsight(null);
      table.board.showHint(null);
      if (this.reviewing && table.view.viewer) table.lookAs("all");
      else table.show(table.view);
    };
    byId("review").replaceChildren();
  }

  // A puzzle's review is its answer, and opens by itself.
  get reviewing() {
    const { view, memory } = this.table;
    return Boolean(view.result && (memory.reviewShown ?? view.puzzle));
  }

  // The mistake that led to the position on the board, if the page has marked one.
  get mistake() {
    const { view, memory } = this.table;
    return (this.reviewing || memory.insightShown) && this.mistakes.find(({ at }) => at === view.at);
  }

  noteMistakes(mistakes) {
    this.mistakes = mistakes;
    this.drawPlayOn(this.table.view);
  }

  // It keeps its place while the game is stepped through, so that nothing below it moves.
  drawPlayOn(view) {
    const { mistake } = this;
    const waitsForPerson = isLatest(view) && view.seats[view.mover]?.agent === null;
    Object.assign(byId("play-on"), {
      textContent: mistake ? "Try this move again" : "Play on from here",
      hidden: !view.can_save || (waitsForPerson && !mistake),
      ariaDisabled: Boolean(isLatest(view) && view.result && !mistake),
    });
  }

  draw(view) {
    const { recording, puzzle, viewer, result } = view;
    const shown = {
      "next-puzzle": result && puzzle?.number < puzzle?.count,
      "show-review": result,
      review: this.reviewing,
      viewing: viewer,
      numbering: recording?.count > 1,
    };
    for (const [id, show] of Object.entries(shown)) byId(id).hidden = !show;
    this.drawPlayOn(view);
    byId("show-review").ariaPressed = this.reviewing;
    this.game.sides.forEach((name, side) => (byId("viewer").options[side + 1].text = `${name} only`));
    byId("viewer").value = viewer;
    Object.assign(byId("game-number"), { max: recording?.count, value: recording?.number ?? 1 });
    byId("game-count").textContent = `of ${recording?.count}`;
    if (this.reviewing) this.fetchReview(view);
  }

  get game() {
    return this.table.games[this.table.view.game];
  }

  // Outside the table's queue, so that stepping need not wait for an agent to load.
  async fetchReview(view) {
    const { table } = this;
    const current = () => table.view === view && this.reviewing && !table.left;
    if (!byId("review").hasChildNodes()) byId("review").append("Working it out…");
    try {
      const review = await (this.review ??= call(`${table.path}/review`));
      if (!current()) return;
      drawReview(review, view, this.game.sides, (at) => table.goTo(at));
      markMistakes(review.mistakes ?? []);
      this.noteMistakes(review.mistakes ?? []);
      if (this.mistake) table.board.showHint({ to: this.mistake.better, tag: "Solver" });
      if (!review.believers?.length) return;
      const { beliefs } = await call(`${table.path}/insight?review=true&at=${view.at}`);
      const standIns = review.believers.filter(({ stands_in }) => stands_in).map(({ seat }) => seat);
      if (current()) table.board.showInsight({ beliefs, standIns });
    } catch (error) {
      this.review = null;
      if (current()) report(error, () => table.refresh());
    }
  }

  // A person takes the side that made the mistake, which is taken back first. Otherwise it is the side that is
  // being viewed, or the one that a person played, or the one to move.
  async offerSeats() {
    const [{ path, view }, { mistake }] = [this.table, this];
    const [at, { viewer }] = [mistake ? view.at - 1 : view.at, view];
    const mover = view.log[at]?.seat ?? view.mover;
    const viewed = view.seats.findIndex(({ side }) => String(side) === viewer);
    const own = isPerson(view.seats[mover]) ? mover : view.seats.findIndex(isPerson);
    const seat = mistake ? mover : [viewed, own, mover].find((each) => each >= 0);
    const people = Object.values(this.game.line_ups).find((each) => each.includes(seat));
    const { offers, played } = await call(`${path}/agents`);
    const seats = new Seats(byId("play-on-seats"), this.game.seats, people, played);
    seats.offer(offers);
    const players = view.puzzle ? [] : view.seats.filter((_, each) => !played[each] && !people.includes(each));
    const absent = [...new Set(players.filter((each) => !isPerson(each)).map(({ agent }) => agent))];
    byId("play-on-note").textContent = absent.map((name) => `${name} played here, but is not on offer: see --agent.`).join(" ");
    byId("play-on-title").textContent = mistake ? `Try move ${view.at} again` : at ? `After move ${at}` : "From the start";
    byId("play-on-start").onclick = () => openGame(`${path}/play-on`, { at, viewer, players: seats.players() });
    byId("play-on-dialog").showModal();
  }
}
