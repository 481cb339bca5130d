// The review of a finished game: curves of its value and its mistakes, or for a puzzle the equilibrium's mixes.

import { catalogue } from "./catalogue.js";
import { byId, html, redraw, svg, trueKeys } from "./elements.js";
import { isLatest, mistakeLink, signed } from "./panel.js";

const WIDTH = 340;
const HEIGHT = 110;
const MARGIN = 8;

const aside = (...words) => html("p", { class: "aside" }, ...words);

function yOf(value) {
  const clipped = Math.max(-1, Math.min(1, value));
  return HEIGHT / 2 - clipped * (HEIGHT / 2 - 2 * MARGIN - 2);
}

// The solver's curve is `exact`, and is drawn in steps.
function curveLine({ points, exact }, index, xOf) {
  const segments = points.map(([at, value], count) => {
    if (count === 0) return `M${xOf(at)} ${yOf(value)}h0`;
    return exact ? `H${xOf(at)}V${yOf(value)}` : `L${xOf(at)} ${yOf(value)}`;
  });
  return svg("path", { class: trueKeys({ curve: true, [`ink-${index}`]: true, exact }), d: segments.join("") });
}

function chart({ curves, mistakes, side }, view, showPosition) {
  const { sides } = catalogue.games[view.game];
  const xOf = (at) => MARGIN + (at / Math.max(view.log.length, 1)) * (WIDTH - 2 * MARGIN);
  const lines = curves.map((curve, index) => curveLine(curve, index, xOf));
  const solver = curves.find(({ exact }) => exact);
  const marks = (mistakes ?? []).map(({ at }) => svg("circle", { cx: xOf(at), cy: yOf(solver.points[at][1]), r: 4 }));
  const onclick = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const x = ((clientX - left) / width) * WIDTH;
    const share = (x - MARGIN) / (WIDTH - 2 * MARGIN);
    showPosition(Math.max(0, Math.round(share * view.log.length)));
  };
  return svg(
    "svg",
    { id: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The value over the moves", onclick },
    svg("path", { class: "axis", d: [1, 0, -1].map((value) => `M0 ${yOf(value)}H${WIDTH}`).join("") }),
    svg("text", { x: MARGIN, y: 12 }, `+1: a win for ${sides[side]}`),
    svg("text", { x: MARGIN, y: HEIGHT - 4 }, `−1: a win for ${sides[1 - side]}`),
    svg("path", { class: "now", d: `M${xOf(view.at)} ${yOf(1)}V${yOf(-1)}` }),
    lines.toReversed(),
    marks,
  );
}

// A curve's latest value up to the position on the board. No agent values a game that is over.
function valueAt({ points, exact }, view) {
  if (isLatest(view) && !exact) return "";
  const point = points.findLast(([at]) => at <= view.at);
  return point ? signed(point[1]) : "";
}

function reading(curve, index, view) {
  const swatch = html("span", { class: trueKeys({ swatch: true, [`ink-${index}`]: true, exact: curve.exact }) });
  return html(
    "p",
    { class: "reading" },
    swatch,
    html("span", {}, curve.name),
    html("strong", {}, valueAt(curve, view)),
  );
}

// Whose beliefs the tags on the ghosts are.
function beliefNotes(believers, view) {
  if (believers.length > 0 && isLatest(view)) return [aside("Step back to see beliefs at each move.")];
  return believers.map(({ seat, name, stands_in }) => {
    const tags = stands_in ? "Dashed tags" : "Tags";
    return aside(`${tags} on ${view.seats[1 - seat].name}'s ghosts: the chance of blue according to ${name}.`);
  });
}

// `mistakes` is null in a game that has no solver.
function valueLines(review, view, showPosition) {
  const { curves, mistakes, believers } = review;
  if (!curves.length) return [html("p", {}, "No trained agent has a value for this game. Offer one with --agent.")];
  const hasStandIn = believers.some(({ stands_in }) => stands_in);
  return [
    hasStandIn && aside("Dashed tags are a stand-in's guess, not what the player believed."),
    chart(review, view, showPosition),
    ...curves.map((curve, index) => reading(curve, index, view)),
    ...beliefNotes(believers, view),
    mistakes?.length === 0 && html("p", {}, "No move changed the result."),
    ...(mistakes ?? []).map((mistake) => mistakeLink(mistake, showPosition)),
  ];
}

function shareRow({ words, share, played }) {
  return html(
    "p",
    { class: trueKeys({ share: true, played }) },
    html("span", {}, words, played && " (played)"),
    html("meter", { value: share, "aria-hidden": true }),
    html("span", {}, `${Math.round(100 * share)}%`),
  );
}

const mix = (title, moves) => html("div", { class: "mix" }, title, moves.map(shareRow));

function mixLines({ played, openings }, view, showPosition) {
  const firstMoves = openings.map(({ blues, dealt, moves }) =>
    mix(aside(`With blue on ${blues}`, dealt && ", as you had"), moves),
  );
  const turns = played.map(({ at, seat, moves }) => {
    const link = { class: "link", "data-key": at, onclick: () => showPosition(at) };
    return mix(html("button", link, `Move ${at + 1}, ${view.seats[seat].name}`), moves);
  });
  return [
    html("h3", {}, "The equilibrium's first move"),
    ...firstMoves,
    html("h3", {}, "Its mix wherever it prefers a move"),
    ...turns,
    aside("There may be other equilibria, so a move at 0% is not always a mistake."),
  ];
}

export function drawReview(review, view, showPosition) {
  const lines = review.mixes ? mixLines(review.mixes, view, showPosition) : valueLines(review, view, showPosition);
  redraw(byId("review"), lines);
}

export function markMistakes(mistakes) {
  for (const { at, text } of mistakes) {
    const entry = byId("log").children[at - 1].firstChild;
    entry.append(html("span", { class: "blunder", title: text }, " ??"));
  }
}
