// One game: sends what the person does, asks the agents to move, and shows each view that comes back.

import { covered, drawCurtain, wipeTable } from "./curtain.js";
import { byId } from "./elements.js";
import { GeisterBoard } from "./geister.js";
import { LudicitudeBoard } from "./ludicitude.js";
import { remembered } from "./memory.js";
import { openGame } from "./opening.js";
import { drawInsight, drawPanel, drawStatus, isLatest } from "./panel.js";
import { nameGame, showScreen } from "./screens.js";
import { call, report, waitFor } from "./server.js";
import { shielding } from "./shield.js";
import { Study } from "./study.js";

const BOARDS = { geister: GeisterBoard, ludicitude: LudicitudeBoard };
const SHORTCUTS = { h: "hint", c: "cover", ",": "previous", ".": "next" };
const BUSY_POLL_MS = 400;

export class Table {
  // `lost` is called if the server no longer has the game.
  constructor(id, games, lost) {
    Object.assign(this, {
      id,
      path: `games/${id}`,
      games,
      lost,
      queue: Promise.resolve(),
      taken: false, // whether the person whose view it is has taken a shared screen, since it was last covered
      memory: remembered(id, { paused: false, insightShown: false, draft: null, at: null, viewer: null }),
    });
    this.study = new Study(this);
    const buttons = {
      cover: () => this.cover(),
      hint: () => this.askHint(),
      again: () =>
        this.view.puzzle ? openGame("puzzles", { number: this.view.puzzle.number }) : openGame(`${this.path}/again`),
      pause: () => this.toggle("paused"),
      "show-insight": () => this.toggle("insightShown"),
      first: () => this.goTo(0),
      previous: () => this.goTo(Math.max((this.wanted ?? this.view.at) - 1, 0)),
      next: () => (isLatest(this.view) ? this.change("advance") : this.goTo((this.wanted ?? this.view.at) + 1)),
      last: () => this.goTo(Infinity),
      resume: () => this.goTo(Infinity),
    };
    for (const [name, press] of Object.entries(buttons)) {
      byId(name).onclick = () => this.view && byId(name).ariaDisabled !== "true" && press();
    }
    byId("slider").oninput = (event) => this.goTo(event.target.valueAsNumber);
    byId("save").href = `api/${this.path}/replay`;
    document.onkeydown = (event) => {
      const button = byId(SHORTCUTS[event.key?.toLowerCase()]);
      const elsewhere = event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]");
      if (button?.offsetParent && !elsewhere) button.click();
    };
    // Whoever comes back to this tab may be the other player.
    document.onvisibilitychange = () => document.hidden && this.cover();
    this.refresh();
  }

  leave() {
    this.left = true;
    clearTimeout(this.timer);
    if (this.view?.shared) wipeTable();
  }

  cover() {
    this.taken = false;
    if (this.view?.shared) this.show(this.view);
  }

  uncover() {
    const number = this.view.holder;
    this.taken = true;
    this.enqueue(async () => this.show(await call(`${this.path}/uncover`, { number })));
  }

  // Requests go one at a time, so that each quotes the view that the one before it brought.
  enqueue(task) {
    this.queue = this.queue.then(() => this.left || task()).catch((error) => this.fail(error));
  }

  fail(error) {
    if (this.left) return;
    if (error.status === 404 || (error.status === 422 && !this.view)) this.lost(error);
    else if (error.status === 409)
      this.refresh(); // another tab has moved the game on
    else {
      byId("prompt").textContent = "The game is held up: see the message above.";
      report(error, () => this.refresh());
    }
  }

  // A route of this game, with those parts of the query that have a value.
  address(route, query) {
    const parts = Object.entries({ viewer: this.memory.viewer, stamp: this.view?.stamp, ...query });
    return `${this.path}${route}?${new URLSearchParams(parts.filter(([, value]) => value != null))}`;
  }

  refresh() {
    this.enqueue(async () => this.show(await call(this.address("", { at: this.memory.at }))));
  }

  lookAs(viewer) {
    this.enqueue(async () => {
      const view = await call(this.address("", { viewer, at: this.view.at, counted_by: this.view.viewer }));
      this.memory.viewer = viewer;
      this.show(view);
    });
  }

  // Does nothing if the view has changed by its turn, as it has for the second click of a double click.
  change(verb, details = {}) {
    const { stamp, at } = this.view;
    this.enqueue(async () => {
      if (this.view.stamp !== stamp || this.view.at !== at) return;
      const view = await call(`${this.path}/${verb}`, { stamp, ...details });
      this.memory.draft = null;
      this.show(view);
    });
  }

  // Dragging the slider asks for many positions; only the most recent is fetched.
  goTo(at) {
    this.wanted = at;
    this.enqueue(async () => {
      if (this.wanted !== at) return;
      try {
        this.show(await call(this.address("", { at: at < this.view.log.length ? at : null })));
      } finally {
        if (this.wanted === at) this.wanted = null;
      }
    });
  }

  askHint() {
    this.enqueue(async () => {
      const { stamp, moves } = this.view;
      if (!moves?.length) return;
      const { adviser, action } = await waitFor("Finding a hint…", call(`${this.path}/hint`, { stamp }));
      if (this.left || this.view.stamp !== stamp) return;
      const move = moves.find((each) => each.action === action);
      this.hint = `Hint from ${adviser}: ${move.words}.`;
      shielding(() => {
        drawStatus(this.view, this.memory.paused, this.hint);
        this.board.showHint(move);
      });
    });
  }

  toggle(setting) {
    this.memory[setting] = !this.memory[setting];
    if (!this.memory.insightShown) this.board.showInsight(null);
    this.show(this.view);
  }

  show(view) {
    if (this.left) return;
    if (view.covered) this.taken = false;
    else if (view.shared && !this.taken) view = covered(view); // also a reply that was on its way
    const before = this.view;
    const moved = before && before.stamp !== view.stamp;
    if (moved || before?.at !== view.at) this.hint = null;
    if (view.settled) this.memory.at = view.at;
    this.view = view;
    // After an agent's move, a person may at once press the ghost that they have just moved.
    if (moved && before.seats[before.mover]?.agent && !view.result) this.draw(view);
    else shielding(() => this.draw(view), { meaning: moved });
    if (moved && view.result) byId("status").scrollIntoView({ block: "nearest" });
  }

  draw(view) {
    const first = !this.board;
    clearTimeout(this.timer);
    nameGame(view.game, this.games[view.game].title, view.answers);
    if (view.covered) {
      this.board = null;
      return drawCurtain(view, () => this.uncover());
    }
    showScreen("table", !view.settled && view.seats.some(({ agent }) => agent === null));
    this.board ??= new BOARDS[view.game]((move) => this.change("move", { action: move.action }), this.memory);
    this.board.show(view);
    const { reviewing } = this.study;
    drawPanel(view, { ...this.memory, reviewing, hint: this.hint, goTo: (at) => this.goTo(at) });
    this.study.draw(view);
    if (first) byId("insight").replaceChildren();
    if (!document.activeElement.offsetParent) this.board.restFocus();
    if (view.insight && this.memory.insightShown && !reviewing) this.fetchInsight(view);
    this.keepGoing(view);
  }

  keepGoing(view) {
    if (!isLatest(view) || view.settled) return;
    if (view.busy) this.timer = setTimeout(() => this.refresh(), BUSY_POLL_MS);
    else if (view.seats[view.mover].agent !== null && !this.memory.paused) {
      this.timer = setTimeout(() => this.change("advance"), Number(byId("pace").value));
    }
  }

  // Outside the queue, since solving a deal takes a while and the game need not wait for it.
  async fetchInsight(view) {
    const goTo = (at) => this.goTo(at);
    const current = () => this.view === view && this.memory.insightShown && !this.study.reviewing && !this.left;
    if (!byId("insight").hasChildNodes()) drawInsight(view, null, goTo);
    byId("insight").ariaBusy = true;
    try {
      const insight = await call(this.address("/insight", { at: view.at }));
      if (!current()) return;
      byId("insight").ariaBusy = false;
      drawInsight(view, insight, goTo);
      if (insight.beliefs) this.board.showInsight(insight);
      else this.study.noteMistakes(insight.mistakes);
    } catch (error) {
      if (current()) report(error);
    }
  }
}
