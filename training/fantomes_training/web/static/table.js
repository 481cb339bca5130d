// One game: sends what the person does, asks the agents to move, and shows each view that comes back.

import { byId } from "./elements.js";
import { GeisterBoard } from "./geister.js";
import { LudicitudeBoard } from "./ludicitude.js";
import { remembered } from "./memory.js";
import { openGame } from "./opening.js";
import { drawInsight, drawPanel, entryText, isLatest } from "./panel.js";
import { nameGame, showScreen } from "./screens.js";
import { call, dismiss, report } from "./server.js";
import { shielding } from "./shield.js";
import { Study } from "./study.js";

const BOARDS = { geister: GeisterBoard, ludicitude: LudicitudeBoard };
const SHORTCUTS = { h: "hint", ",": "previous", ".": "next" };
const BUSY_POLL_MS = 400;

export class Table {
  // `lost` is called if the server no longer has the game.
  constructor(id, games, lost) {
    Object.assign(this, {
      path: `games/${id}`,
      games,
      lost,
      queue: Promise.resolve(),
      memory: remembered(id, { paused: false, insightShown: false, draft: null, at: null, viewer: null }),
    });
    this.study = new Study(this);
    const buttons = {
      uncover: () => this.change("uncover"),
      hint: () => this.askHint(),
      again: () => openGame(`${this.path}/again`),
      pause: () => this.toggle("paused"),
      "show-insight": () => this.toggle("insightShown"),
      first: () => this.goTo(0),
      previous: () => this.goTo(Math.max((this.wanted ?? this.view.at) - 1, 0)),
      next: () => (isLatest(this.view) ? this.change("advance") : this.goTo((this.wanted ?? this.view.at) + 1)),
      last: () => this.goTo(Infinity),
      resume: () => this.goTo(Infinity),
    };
    for (const [name, press] of Object.entries(buttons)) {
      byId(name).onclick = () => byId(name).ariaDisabled !== "true" && press();
    }
    byId("slider").oninput = (event) => this.goTo(event.target.valueAsNumber);
    byId("save").href = `api/${this.path}/replay`;
    document.onkeydown = (event) => {
      const button = byId(SHORTCUTS[event.key?.toLowerCase()]);
      const elsewhere = event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]");
      if (button?.offsetParent && !elsewhere) button.click();
    };
    this.refresh();
  }

  leave() {
    this.left = true;
    clearTimeout(this.timer);
  }

  // Requests go one at a time, so that each quotes the view that the one before it brought.
  enqueue(task) {
    this.queue = this.queue.then(() => this.left || task()).catch((error) => this.fail(error));
  }

  fail(error) {
    if (this.left) return;
    if (error.status === 404) this.lost(error);
    else if (error.status === 409)
      this.refresh(); // another tab has moved the game on
    else {
      byId("prompt").textContent = "The game is held up: see the message above.";
      report(error, () => this.refresh());
    }
  }

  // A route of this game, with those parts of the query that have a value.
  address(route, query) {
    const parts = Object.entries({ viewer: this.memory.viewer, ...query }).filter(([, value]) => value != null);
    return `${this.path}${route}?${new URLSearchParams(parts)}`;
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
      this.show(await call(`${this.path}/${verb}`, { stamp, ...details }));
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
      if (!this.view.moves?.length) return;
      const { adviser, action } = await call(`${this.path}/hint`, { stamp: this.view.stamp });
      if (this.left) return;
      const move = this.view.moves.find((each) => each.action === action);
      this.hint = `Hint from ${adviser}: ${move.words}.`;
      shielding(() => {
        byId("prompt").textContent = this.hint;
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
    const before = this.view;
    const moved = before && before.stamp !== view.stamp;
    if (moved || before?.at !== view.at) this.hint = null;
    if (moved) this.memory.draft = null;
    if (view.settled) this.memory.at = view.at;
    this.view = view;
    // After an agent's move, a person may at once press the ghost that they have just moved.
    if (moved && before.seats[before.mover].agent !== null && !view.result) this.draw(view);
    else shielding(() => this.draw(view));
  }

  draw(view) {
    const first = !this.board;
    clearTimeout(this.timer);
    dismiss();
    nameGame(view.game, this.games[view.game].title, view.answers);
    if (view.covered) return this.drawCurtain();
    showScreen("table");
    this.board ??= new BOARDS[view.game]((move) => this.change("move", { action: move.action }), this.memory);
    this.board.show(view);
    const { reviewing } = this.study;
    drawPanel(view, { ...this.memory, reviewing, hint: this.hint, goTo: (at) => this.goTo(at) });
    this.study.draw(view);
    if (first) byId("insight").replaceChildren();
    if (!document.activeElement.offsetParent)
      byId("table").querySelector("#board [tabindex='0'], #choices button")?.focus({ preventScroll: true });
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
    } catch (error) {
      if (current()) report(error);
    }
  }

  // The last player's secrets leave the document, not just the screen.
  drawCurtain() {
    const { seats, mover, log } = this.view;
    this.board = null;
    for (const id of ["board", "legend", "choices", "log", "facts", "prompt"]) byId(id).replaceChildren();
    byId("curtain-note").textContent = log.map((entry) => `${entryText(this.view, entry)}.`).join(" ");
    byId("curtain-title").textContent = `Pass the screen to ${seats[mover].name}`;
    byId("uncover").textContent = `I am ${seats[mover].name}`;
    showScreen("curtain");
    // Not the button itself, or a held Enter key would show the next player's secrets.
    byId("curtain-title").focus();
  }
}
