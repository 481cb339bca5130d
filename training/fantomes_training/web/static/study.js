// Studying a game: another side's view, another game of the file or another puzzle, playing on, and the review.

import { byId } from "./elements.js";
import { openGame } from "./opening.js";
import { isLatest } from "./panel.js";
import { drawReview, markMistakes } from "./review.js";
import { Seats } from "./seats.js";
import { call, report } from "./server.js";

export class Study {
  constructor(table) {
    this.table = table;
    byId("viewer").onchange = ({ target }) => {
      table.memory.reviewShown = false;
      table.lookAs(target.value);
    };
    byId("game-number").onchange = ({ target }) => {
      if (!target.reportValidity()) return;
      openGame(`${table.path}/sibling`, { number: target.valueAsNumber }, { at: 0, viewer: table.memory.viewer });
    };
    byId("next-puzzle").onclick = () => openGame("puzzles", { number: table.view.puzzle.number + 1 });
    byId("play-on").onclick = () => this.offerSeats().catch((error) => table.fail(error));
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

  draw(view) {
    const { recording, puzzle, viewer, result } = view;
    const waitsForPerson = isLatest(view) && view.seats[view.mover]?.agent === null;
    const shown = {
      "next-puzzle": result && puzzle?.number < puzzle?.count,
      "show-review": result,
      review: this.reviewing,
      "play-on": view.can_save && !(isLatest(view) && result) && !waitsForPerson,
      viewing: viewer,
      numbering: recording?.count > 1,
    };
    for (const [id, show] of Object.entries(shown)) byId(id).hidden = !show;
    byId("table").classList.toggle("settled", view.settled);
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
      const mistake = review.mistakes?.find(({ at }) => at === view.at);
      if (mistake) table.board.showHint({ ...mistake.better, tag: "Solver" });
      const insight = review.beliefs && (await call(`${table.path}/insight?review=true&at=${view.at}`));
      if (insight && current()) table.board.showInsight(insight);
    } catch (error) {
      this.review = null;
      if (current()) report(error, () => table.refresh());
    }
  }

  // By default a person takes the side to move, and the others stay as they were.
  async offerSeats() {
    const { path, view } = this.table;
    const { at, viewer } = view;
    const mover = view.log[at]?.seat ?? view.mover;
    const people = Object.values(this.game.line_ups).find((each) => each.includes(mover));
    const picked = view.seats.map(({ agent }) => agent);
    const seats = new Seats(byId("play-on-seats"), this.game.seats, people, picked);
    seats.offer(await call(`${path}/agents`));
    byId("play-on-title").textContent = at ? `After move ${at}` : "From the start";
    byId("play-on-start").onclick = () => openGame(`${path}/play-on`, { at, viewer, players: seats.players() });
    byId("play-on-dialog").showModal();
  }
}
