// Everything around the board: the status line, the buttons, the figures, the insight and the list of moves.

import { byId, html, redraw } from "./elements.js";

export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

export const mistakeLink = ({ at, text }, goTo) =>
  html("button", { class: "link", "data-key": at, onclick: () => goTo(at) }, `Move ${at}: ${text}`);

const INSIGHTS = {
  beliefs: {
    label: "Agent's beliefs",
    lines: ({ note }) => [html("p", {}, note)],
  },
  verdict: {
    label: "Who is winning?",
    lines: ({ verdict, mistakes }, goTo) => [
      html("p", {}, html("strong", {}, verdict)),
      mistakes.length ? null : html("p", {}, "No move has changed the result."),
      ...mistakes.toReversed().map((mistake) => mistakeLink(mistake, goTo)),
    ],
  },
};

export const isLatest = (view) => view.at === view.log.length;

export const entryText = (view, { seat, words }) => `${view.seats[seat].name} ${words}`;

function status(view, paused, hint) {
  const { at, log, seats, mover, result } = view;
  if (!isLatest(view))
    return at ? [`Move ${at} of ${log.length}`, `${entryText(view, log[at - 1])}.`] : ["The start", ""];
  const people = seats.filter(({ agent }) => agent === null).length;
  if (result) {
    const won = result.winners.some((seat) => seats[seat].agent === null);
    const lost = seats.some(({ agent }, seat) => agent === null && !result.winners.includes(seat));
    const personal = result.winners.length && won !== lost && (won ? "You win" : "You lose");
    return personal ? [personal, `${result.headline}. ${result.reason}`] : [result.headline, result.reason];
  }
  if (view.recording) return ["The end of the replay", "It stops before the game is over."];
  const { name, agent } = seats[mover];
  if (agent === null) return [people === 1 ? `Your turn, ${name}` : `${name}'s turn`, hint ?? view.prompt];
  return [`${name}'s turn`, paused ? "Paused." : "The agent is thinking…"];
}

export function drawStatus(view, paused, hint) {
  const [headline, prompt] = status(view, paused, hint);
  byId("headline").textContent = headline;
  redraw(byId("prompt"), [prompt, view.warning && html("strong", {}, ` ${view.warning}`)]);
  byId("lesson").textContent = view.puzzle?.lesson ?? view.result?.learned.join(" ") ?? "";
}

export function drawPanel(view, { paused, insightShown, reviewing, hint, goTo }) {
  drawStatus(view, paused, hint);
  const [latest, agents] = [isLatest(view), view.seats.filter(({ agent }) => agent !== null).length];
  const watching = agents === view.seats.length;
  byId("status").classList.toggle("over", latest && Boolean(view.result));
  const shown = {
    again: view.result && !view.recording,
    resume: !latest && !view.settled,
    pause: watching && latest && !view.settled,
    hint: !watching && latest && !view.settled,
    cover: view.shared,
    "show-insight": view.insight && !reviewing,
    insight: view.insight && insightShown && !reviewing,
    save: view.can_save,
    pacing: agents && !view.settled,
  };
  for (const [id, show] of Object.entries(shown)) byId(id).hidden = !show;
  // `aria-disabled` rather than `disabled`, which would drop the keyboard's focus.
  const stuck = {
    hint: !view.moves.length,
    first: !view.at,
    previous: !view.at,
    next: latest && !(paused && !view.settled),
    last: latest,
  };
  for (const [id, disabled] of Object.entries(stuck)) byId(id).ariaDisabled = disabled;
  byId("pause").ariaPressed = paused;
  byId("show-insight").ariaPressed = insightShown;
  byId("show-insight").textContent = INSIGHTS[view.insight]?.label;
  const { number, count, value } = view.puzzle ?? {};
  const puzzle = view.puzzle && { Puzzle: `${number} of ${count}`, "Best play averages": signed(value) };
  const facts = Object.entries({ ...puzzle, ...view.scene.facts }).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, String(value))),
  );
  byId("facts").replaceChildren(...facts);
  drawHistory(view, goTo);
}

function drawHistory(view, goTo) {
  const [slider, log] = [byId("slider"), byId("log")];
  slider.max = view.log.length;
  if (!slider.matches(":active")) slider.value = view.at;
  const entries = view.log.map(({ seat, words }, index) => {
    const attributes = {
      "data-key": index,
      "aria-current": index + 1 === view.at,
      tabindex: -1,
      onclick: () => goTo(index + 1),
    };
    return html("li", {}, html("button", attributes, html("strong", {}, view.seats[seat].name), ` ${words}`));
  });
  redraw(log, entries);
  scrollLog();
}

// Only when the current move is out of view, so that an entry stays under the pointer that pressed it.
function scrollLog() {
  const log = byId("log");
  const { offsetTop = 0, offsetHeight = 0 } = log.querySelector("[aria-current='true']") ?? {};
  log.scrollTop = Math.min(offsetTop, Math.max(log.scrollTop, offsetTop + offsetHeight - log.clientHeight));
}

new ResizeObserver(scrollLog).observe(byId("log"));

// With no `insight` yet, says that it is on its way.
export function drawInsight(view, insight, goTo) {
  redraw(byId("insight"), insight ? INSIGHTS[view.insight].lines(insight, goTo) : [html("p", {}, "Working it out…")]);
}
