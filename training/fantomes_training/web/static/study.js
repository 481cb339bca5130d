// Studying a game: another side's view, another game of the file or another puzzle, playing on, and the review.

import { catalogue } from "./catalogue.js";
import { byId, showOnly } from "./elements.js";
import { leafTo, openPuzzle } from "./opening.js";
import { isLatest } from "./panel.js";
import { offerToPlayOn } from "./playing-on.js";
import { drawReview, markMistakes } from "./review.js";
import { call, report } from "./server.js";

export class Study {
  mistakes = [];
  review = null; // the request for it, which is made once

  // If the Game field led here, it may be ahead of this game already, and is left as it is.
  constructor(table, leafing) {
    this.table = table;
    this.gameNumberIsSet = leafing;
    byId("viewer").onchange = ({ target }) => {
      table.memory.reviewShown = false;
      table.lookAs(target.value);
    };
    byId("game-number").onchange = ({ target }) => {
      if (target.reportValidity()) this.leaf(target.valueAsNumber);
    };
    byId("next-puzzle").onclick = () => openPuzzle(table.view.puzzle.number + 1, { replace: true });
    byId("play-on").onclick = ({ target }) => {
      if (target.ariaDisabled === "true") return;
      offerToPlayOn(table.path, table.view, Boolean(this.mistake)).catch((error) => table.fail(error));
    };
    byId("show-review").onclick = () => this.toggleReview();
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
    if (!this.reviewing && !memory.insightShown) return undefined;
    return this.mistakes.find(({ at }) => at === view.at);
  }

  async leaf(number) {
    const { table } = this;
    try {
      await leafTo(table.id, number, { at: 0, viewer: table.memory.viewer });
    } catch (error) {
      report(error);
    }
  }

  toggleReview() {
    const { table } = this;
    table.memory.reviewShown = !this.reviewing;
    table.board.showInsight(null);
    table.board.showHint(null);
    if (this.reviewing && table.view.viewer) table.lookAs("all");
    else table.show(table.view);
  }

  noteMistakes(mistakes) {
    this.mistakes = mistakes;
    this.drawPlayOn(this.table.view);
  }

  // It keeps its place while the game is stepped through, so that nothing below it moves.
  drawPlayOn(view) {
    const { mistake } = this;
    const waitsForPerson = isLatest(view) && view.seats[view.mover]?.agent === null;
    const button = byId("play-on");
    button.textContent = mistake ? "Try this move again" : "Play on from here";
    button.hidden = !view.can_save || (waitsForPerson && !mistake);
    button.ariaDisabled = Boolean(isLatest(view) && view.result && !mistake);
  }

  drawViewer({ game, viewer }) {
    for (const [side, name] of catalogue.games[game].sides.entries()) {
      byId("viewer").querySelector(`[value="${side}"]`).text = `${name} only`;
    }
    byId("viewer").value = viewer;
  }

  drawGameNumber({ number, count }) {
    byId("game-number").max = count;
    byId("game-count").textContent = `of ${count}`;
    if (!this.gameNumberIsSet) byId("game-number").value = number;
    this.gameNumberIsSet = true;
  }

  draw(view) {
    const { recording, puzzle, viewer, result } = view;
    showOnly({
      "next-puzzle": result && puzzle && puzzle.number < puzzle.count,
      "show-review": result,
      review: this.reviewing,
      viewing: viewer,
      numbering: recording && recording.count > 1,
    });
    byId("show-review").ariaPressed = this.reviewing;
    this.drawPlayOn(view);
    this.drawViewer(view);
    if (recording) this.drawGameNumber(recording);
    if (this.reviewing) this.fetchReview(view);
  }

  // Outside the table's queue, so that stepping need not wait for an agent to load.
  async fetchReview(view) {
    const { table } = this;
    const isStillWanted = () => table.view === view && this.reviewing && !table.left;
    if (!byId("review").hasChildNodes()) byId("review").append("Working it out…");
    try {
      this.review ??= call(`${table.path}/review`);
      const review = await this.review;
      if (!isStillWanted()) return;
      drawReview(review, view, table.showPosition);
      markMistakes(review.mistakes ?? []);
      this.noteMistakes(review.mistakes ?? []);
      if (this.mistake) table.board.showHint({ to: this.mistake.better, tag: "Solver" });
      if (!review.believers?.length) return;
      const { beliefs } = await call(`${table.path}/insight?review=true&at=${view.at}`);
      const standIns = review.believers.filter(({ stands_in }) => stands_in).map(({ seat }) => seat);
      if (isStillWanted()) table.board.showInsight({ beliefs, standIns });
    } catch (error) {
      this.review = null;
      if (isStillWanted()) report(error, () => table.refresh());
    }
  }
}
