// One game: sends what the person does, asks the agents to move, and shows each view that comes back.
// A view is what the server says of the game: see `View.describe` in view.py.

import { covered, drawCurtain, drawWaitingCurtain, wipeTable } from "./curtain.js";
import { byId } from "./elements.js";
import { GeisterBoard } from "./geister.js";
import { LudicitudeBoard } from "./ludicitude.js";
import { remembered } from "./memory.js";
import { openGame, openPuzzle } from "./opening.js";
import { drawInsight, drawPanel, drawStatus, isLatest } from "./panel.js";
import { nameGame, showScreen } from "./screens.js";
import { call, report, waitFor } from "./server.js";
import { shielding } from "./shield.js";
import { Study } from "./study.js";
import { noteGame } from "./unfinished.js";

const BOARDS = { geister: GeisterBoard, ludicitude: LudicitudeBoard };
const SHORTCUTS = { h: "hint", c: "cover", ",": "previous", ".": "next" };
const BUSY_POLL_MS = 400;
const HELD_UP = "The game is held up: see the message above.";

function pressShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const button = byId(SHORTCUTS[event.key?.toLowerCase()]);
  if (button?.offsetParent) button.click();
}

// Whether the game has changed between two views. A covered view has no stamp to tell by.
function hasMovedOn(before, now) {
  if (!now.covered) return now.stamp !== before.stamp;
  if (!before.covered || now.holder !== before.holder) return true;
  return before.log.length > 0 && JSON.stringify(now.log) !== JSON.stringify(before.log);
}

// On a phone, the result or the only buttons that make a move may be off the screen.
function scrollToWhatMatters({ result, moves }) {
  const onlyButtons = moves.length > 0 && moves.every((move) => move.button);
  if (result) byId("status").scrollIntoView({ block: "nearest" });
  else if (onlyButtons) byId("choices").scrollIntoView({ block: "nearest" });
}

export class Table {
  view = null; // the one on the screen
  board = null;
  hint = null; // in words
  queue = Promise.resolve(); // of requests
  timer = null; // until the next request that the page makes by itself
  wantedAt = null; // the position that is being fetched
  left = false; // whether the page has gone on to something else
  taken = false; // whether its holder has taken a shared screen, since it was last covered
  handingOver = false; // whether the screen is covered until the server answers a move
  heldUp = false; // whether a request has failed since the last view

  // `leafing` is whether the Game field led here. `onGone` is called if the server no longer has the game.
  constructor(id, { leafing, onGone }) {
    this.id = id;
    this.path = `games/${id}`;
    this.onGone = onGone;
    this.memory = remembered(id, { paused: false, insightShown: false, draft: null, at: null, viewer: null });
    this.study = new Study(this, leafing);
    this.connectControls();
    this.refresh();
  }

  connectControls() {
    const buttons = {
      cover: () => this.cover(),
      hint: () => this.askHint(),
      again: () => this.playAgain(),
      pause: () => this.toggle("paused"),
      "show-insight": () => this.toggle("insightShown"),
      first: () => this.goTo(0),
      previous: () => this.step(-1),
      next: () => (isLatest(this.view) ? this.change("advance") : this.step(1)),
      last: () => this.goTo(Infinity),
      resume: () => this.goTo(Infinity),
    };
    for (const [id, press] of Object.entries(buttons)) {
      byId(id).onclick = () => {
        if (this.view && byId(id).ariaDisabled !== "true") press();
      };
    }
    byId("slider").oninput = (event) => this.goTo(event.target.valueAsNumber);
    byId("save").href = `api/${this.path}/replay`;
    document.onkeydown = pressShortcut;
  }

  leave() {
    this.left = true;
    clearTimeout(this.timer);
    if (this.view?.shared) wipeTable();
  }

  // Requests

  // They go one at a time, so that each quotes the view that the one before it brought.
  enqueue(task) {
    this.queue = this.queue.then(() => this.left || task()).catch((error) => this.fail(error));
  }

  fail(error) {
    if (this.left) return;
    const neverOpened = error.status === 422 && !this.view;
    const movedOnElsewhere = error.status === 409;
    if (error.status === 404 || neverOpened) {
      this.onGone(error);
    } else if (movedOnElsewhere) {
      this.refresh();
    } else {
      this.heldUp = true;
      byId(this.handingOver ? "curtain-title" : "prompt").textContent = HELD_UP;
      report(error, () => this.refresh());
    }
  }

  // A GET of one of this game's routes, with those parts of the query that have a value.
  get(route, query = {}) {
    const parts = Object.entries({ viewer: this.memory.viewer, stamp: this.view?.stamp, ...query });
    const given = parts.filter(([, value]) => value != null);
    return call(`${this.path}${route}?${new URLSearchParams(given)}`);
  }

  refresh() {
    this.enqueue(async () => this.show(await this.get("", { at: this.memory.at })));
  }

  // It draws nothing unless the game has changed, so that a click which brought the focus back is not lost.
  catchUp() {
    this.enqueue(async () => {
      if (!this.view || this.view.settled) return;
      const view = await this.get("");
      if (this.heldUp || hasMovedOn(this.view, view)) this.show(view);
    });
  }

  lookAs(viewer) {
    this.enqueue(async () => {
      const view = await this.get("", { viewer, at: this.view.at, counted_by: this.view.viewer });
      this.memory.viewer = viewer;
      this.show(view);
    });
  }

  play(move) {
    if (move.hands_over) this.handOver();
    this.change("move", { action: move.action });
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

  playAgain() {
    if (this.view.puzzle) openPuzzle(this.view.puzzle.number, { replace: true });
    else openGame(`${this.path}/again`);
  }

  step(moves) {
    const from = this.wantedAt ?? this.view.at;
    this.goTo(Math.max(from + moves, 0));
  }

  // Dragging the slider asks for many positions; only the most recent is fetched.
  goTo(at) {
    this.wantedAt = at;
    this.enqueue(async () => {
      if (this.wantedAt !== at) return;
      try {
        this.show(await this.get("", { at: at < this.view.log.length ? at : null }));
      } finally {
        if (this.wantedAt === at) this.wantedAt = null;
      }
    });
  }

  // For the links to a position. On a phone they lie below the board.
  showPosition = (at) => {
    this.goTo(at);
    this.enqueue(() => shielding(() => byId("board").scrollIntoView({ block: "nearest" })));
  };

  askHint() {
    this.enqueue(async () => {
      const { stamp, moves } = this.view;
      if (!moves?.length) return;
      const { adviser, action } = await waitFor("Finding a hint…", call(`${this.path}/hint`, { stamp }));
      if (this.left || this.handingOver || this.view.stamp !== stamp) return;
      const move = moves.find((each) => each.action === action);
      this.hint = `Hint from ${adviser}: ${move.words}.`;
      shielding(() => {
        drawStatus(this.view, this.memory.paused, this.hint);
        this.board.showHint(move);
        byId("status").scrollIntoView({ block: "nearest" });
      });
    });
  }

  toggle(setting) {
    this.memory[setting] = !this.memory[setting];
    if (!this.memory.insightShown) this.board.showInsight(null);
    this.show(this.view);
  }

  // A shared screen

  cover() {
    this.taken = false;
    if (this.view?.shared && !this.handingOver) this.show(this.view);
  }

  // The mover's secrets go before the move is sent, since its answer may be slow or never come.
  handOver() {
    this.taken = false;
    this.handingOver = true;
    this.board = null;
    drawWaitingCurtain();
  }

  uncover() {
    const number = this.view.holder;
    this.taken = true;
    this.enqueue(async () => this.show(await call(`${this.path}/uncover`, { number })));
  }

  // Drawing

  show(reply) {
    if (this.left) return;
    if (reply.covered) this.taken = false;
    // A reply that was on its way when the screen was covered must not uncover it.
    const view = reply.shared && !reply.covered && !this.taken ? covered(reply) : reply;
    const before = this.view;
    const moved = before !== null && before.stamp !== view.stamp;
    if (moved || before?.at !== view.at) this.hint = null;
    if (view.settled) this.memory.at = view.at;
    this.view = view;
    this.handingOver = false;
    this.heldUp = false;
    noteGame(this.id, view);
    // After an agent's move, a person may at once press the ghost that they have just moved.
    const agentMoved = moved && before.seats[before.mover]?.agent;
    if (agentMoved && !view.result) this.draw(view);
    else shielding(() => this.draw(view, moved), { moved });
  }

  draw(view, moved = false) {
    clearTimeout(this.timer);
    nameGame(view.game, view.answers);
    if (view.covered) {
      this.board = null;
      drawCurtain(view, () => this.uncover());
      return;
    }
    showScreen("table", { unfinished: !view.settled && view.seats.some(({ agent }) => agent === null) });
    if (!this.board) {
      this.board = new BOARDS[view.game]((move) => this.play(move), this.memory);
      byId("insight").replaceChildren();
    }
    this.board.show(view);
    const { paused, insightShown } = this.memory;
    const { reviewing } = this.study;
    drawPanel(view, { paused, insightShown, reviewing, hint: this.hint, showPosition: this.showPosition });
    this.study.draw(view);
    if (!document.activeElement.offsetParent) this.board.restFocus();
    if (moved) scrollToWhatMatters(view);
    if (view.insight && insightShown && !reviewing) this.fetchInsight(view);
    this.scheduleAgent(view);
  }

  // Asks for an agent's move, or waits for the one that another request has asked for.
  scheduleAgent(view) {
    if (!isLatest(view) || view.settled) return;
    if (view.busy) {
      this.timer = setTimeout(() => this.refresh(), BUSY_POLL_MS);
    } else if (view.seats[view.mover].agent !== null && !this.memory.paused) {
      this.timer = setTimeout(() => this.change("advance"), Number(byId("pace").value));
    }
  }

  // Outside the queue, since solving a deal takes a while and the game need not wait for it.
  async fetchInsight(view) {
    const isStillWanted = () => this.view === view && this.memory.insightShown && !this.study.reviewing && !this.left;
    if (!byId("insight").hasChildNodes()) drawInsight(view, null, this.showPosition);
    byId("insight").ariaBusy = true;
    try {
      const insight = await this.get("/insight", { at: view.at });
      if (!isStillWanted()) return;
      byId("insight").ariaBusy = false;
      drawInsight(view, insight, this.showPosition);
      if (insight.beliefs) this.board.showInsight(insight);
      else this.study.noteMistakes(insight.mistakes);
    } catch (error) {
      if (isStillWanted()) report(error);
    }
  }
}
