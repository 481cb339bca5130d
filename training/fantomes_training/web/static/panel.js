// Everything around the board: the status line, the buttons, the figures, the insight and the list of moves.
// The insight is the agent's beliefs in Geister, and the solver's verdict in Ludicitude.

import { byId, html, redraw, showOnly } from "./elements.js";

const INSIGHT_LABELS = { beliefs: "Agent's beliefs", verdict: "Who is winning?" };

export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

export const isLatest = (view) => view.at === view.log.length;

export const entryText = (view, { seat, words }) => `${view.seats[seat].name} ${words}`;

export function mistakeLink({ at, text }, showPosition) {
  return html("button", { class: "link", "data-key": at, onclick: () => showPosition(at) }, `Move ${at}: ${text}`);
}

// "You" is used only if all the people are on one side.
function resultStatus({ seats, result }) {
  const { winners, headline, reason } = result;
  const personWon = seats.some(({ agent }, seat) => agent === null && winners.includes(seat));
  const personLost = seats.some(({ agent }, seat) => agent === null && !winners.includes(seat));
  if (!winners.length || personWon === personLost) return [headline, reason];
  return [personWon ? "You win" : "You lose", `${headline}. ${reason}`];
}

// The headline, and the line below it.
function status(view, paused, hint) {
  const { at, log, seats, mover } = view;
  if (!isLatest(view)) {
    if (at === 0) return ["The start", ""];
    return [`Move ${at} of ${log.length}`, `${entryText(view, log[at - 1])}.`];
  }
  if (view.result) return resultStatus(view);
  if (view.recording) return ["The end of the replay", "It stops before the game is over."];
  const { name, agent } = seats[mover];
  if (agent !== null) return [`${name}'s turn`, paused ? "Paused." : "The agent is thinking…"];
  const isAlone = seats.filter((seat) => seat.agent === null).length === 1;
  return [isAlone ? `Your turn, ${name}` : `${name}'s turn`, hint ?? view.prompt];
}

export function drawStatus(view, paused, hint) {
  const [headline, prompt] = status(view, paused, hint);
  byId("headline").textContent = headline;
  redraw(byId("prompt"), [prompt, view.warning && html("strong", {}, ` ${view.warning}`)]);
  byId("lesson").textContent = view.puzzle?.lesson ?? view.result?.learned.join(" ") ?? "";
  byId("status").classList.toggle("over", isLatest(view) && Boolean(view.result));
}

function drawButtons(view, { paused, insightShown, reviewing }) {
  const latest = isLatest(view);
  const live = !view.settled;
  const watching = view.seats.every(({ agent }) => agent !== null);
  showOnly({
    again: view.result && !view.recording,
    resume: live && !latest,
    pause: live && latest && watching,
    hint: live && latest && !watching,
    cover: view.shared,
    "show-insight": view.insight && !reviewing,
    insight: view.insight && insightShown && !reviewing,
    save: view.can_save,
    pacing: live && view.seats.some(({ agent }) => agent !== null),
  });
  // `aria-disabled` rather than `disabled`, which would drop the keyboard's focus.
  const disabled = {
    hint: view.moves.length === 0,
    first: view.at === 0,
    previous: view.at === 0,
    next: latest && !(paused && live),
    last: latest,
  };
  for (const [id, isDisabled] of Object.entries(disabled)) byId(id).ariaDisabled = isDisabled;
  byId("pause").ariaPressed = paused;
  byId("show-insight").ariaPressed = insightShown;
  byId("show-insight").textContent = INSIGHT_LABELS[view.insight];
}

function drawFacts({ puzzle, scene }) {
  const ofPuzzle = puzzle && {
    Puzzle: `${puzzle.number} of ${puzzle.count}`,
    "Best play averages": signed(puzzle.value),
  };
  const facts = Object.entries({ ...ofPuzzle, ...scene.facts });
  const boxes = facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, String(value))));
  byId("facts").replaceChildren(...boxes);
}

function drawHistory(view, showPosition) {
  const slider = byId("slider");
  slider.max = view.log.length;
  if (!slider.matches(":active")) slider.value = view.at;
  const entries = view.log.map(({ seat, words }, index) => {
    const attributes = {
      "data-key": index,
      "aria-current": index + 1 === view.at,
      tabindex: -1,
      onclick: () => showPosition(index + 1),
    };
    return html("li", {}, html("button", attributes, html("strong", {}, view.seats[seat].name), ` ${words}`));
  });
  redraw(byId("log"), entries);
  scrollLog();
}

// Only when the current move is out of view, so that an entry stays under the pointer that pressed it.
function scrollLog() {
  const log = byId("log");
  const current = log.querySelector("[aria-current='true']");
  const top = current?.offsetTop ?? 0;
  const bottom = top + (current?.offsetHeight ?? 0);
  if (bottom > log.scrollTop + log.clientHeight) log.scrollTop = bottom - log.clientHeight;
  if (top < log.scrollTop) log.scrollTop = top;
}

new ResizeObserver(scrollLog).observe(byId("log"));

export function drawPanel(view, { paused, insightShown, reviewing, hint, showPosition }) {
  drawStatus(view, paused, hint);
  drawButtons(view, { paused, insightShown, reviewing });
  drawFacts(view);
  drawHistory(view, showPosition);
}

function insightLines(view, insight, showPosition) {
  if (insight === null) return [html("p", {}, "Working it out…")];
  if (view.insight === "beliefs") return [html("p", {}, insight.note)];
  const links = insight.mistakes.toReversed().map((mistake) => mistakeLink(mistake, showPosition));
  return [
    html("p", {}, html("strong", {}, insight.verdict)),
    links.length === 0 && html("p", {}, "No move has changed the result."),
    ...links,
  ];
}

// With an `insight` of null, says that it is on its way.
export function drawInsight(view, insight, showPosition) {
  redraw(byId("insight"), insightLines(view, insight, showPosition));
}
