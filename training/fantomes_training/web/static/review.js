// The review of a finished game: curves of its value and its mistakes, or for a puzzle the equilibrium's mixes.

import { byId, html, redraw, svg, those } from "./elements.js";
import { isLatest, mistakeLink, signed } from "./panel.js";

const [WIDTH, HEIGHT, MARGIN] = [340, 110, 8];

function chart({ curves, mistakes, side }, view, sides, goTo) {
  const x = (at) => MARGIN + (at / Math.max(view.log.length, 1)) * (WIDTH - 2 * MARGIN);
  const y = (value) => HEIGHT / 2 - Math.max(-1, Math.min(1, value)) * (HEIGHT / 2 - 2 * MARGIN - 2);
  const lines = curves.map(({ points, exact }, index) => {
    const steps = points.map(([at, value], k) => {
      if (!k) return `M${x(at)} ${y(value)}h0`;
      return exact ? `H${x(at)}V${y(value)}` : `L${x(at)} ${y(value)}`;
    });
    return svg("path", { class: those({ curve: true, [`ink-${index}`]: true, exact }), d: steps.join("") });
  });
  const solver = curves.find(({ exact }) => exact);
  const marks = (mistakes ?? []).map(({ at }) => svg("circle", { cx: x(at), cy: y(solver.points[at][1]), r: 4 }));
  const onclick = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const share = (((clientX - left) / width) * WIDTH - MARGIN) / (WIDTH - 2 * MARGIN);
    goTo(Math.max(0, Math.round(share * view.log.length)));
  };
  return svg(
    "svg",
    { id: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The value over the moves", onclick },
    svg("path", { class: "axis", d: [1, 0, -1].map((value) => `M0 ${y(value)}H${WIDTH}`).join("") }),
    svg("text", { x: MARGIN, y: 12 }, `+1: a win for ${sides[side]}`),
    svg("text", { x: MARGIN, y: HEIGHT - 4 }, `−1: a win for ${sides[1 - side]}`),
    svg("path", { class: "now", d: `M${x(view.at)} ${y(1)}V${y(-1)}` }),
    lines.toReversed(),
    marks,
  );
}

// A curve's name, and its latest value up to the position on the board. No agent values a game that is over.
function reading({ name, points, exact }, index, view) {
  const [, value] = ((exact || !isLatest(view)) && points.findLast(([at]) => at <= view.at)) || [];
  const key = html("span", { class: those({ swatch: true, [`ink-${index}`]: true, exact }) });
  return html("p", { class: "reading" }, key, html("span", {}, name), html("strong", {}, value == null ? "" : signed(value)));
}

// Whose beliefs the tags on the other side's ghosts are.
function attribution({ seat, name, stands_in }, view) {
  const [tags, enemy] = [stands_in ? "Dashed tags" : "Tags", view.seats[1 - seat].name];
  return html("p", { class: "aside" }, `${tags} on ${enemy}'s ghosts: the chance of blue according to ${name}.`);
}

function valueLines(review, view, sides, goTo) {
  const { curves, mistakes, believers } = review;
  if (!curves.length) return [html("p", {}, "No trained agent has a value for this game. Offer one with --agent.")];
  return [
    believers.some(({ stands_in }) => stands_in) &&
      html("p", { class: "aside" }, "Dashed tags are a stand-in's guess, not what the player believed."),
    chart(review, view, sides, goTo),
    ...curves.map((curve, index) => reading(curve, index, view)),
    ...(isLatest(view) ? [] : believers.map((believer) => attribution(believer, view))),
    isLatest(view) && believers.length && html("p", { class: "aside" }, "Step back to see beliefs at each move."),
    mistakes?.length === 0 && html("p", {}, "No move changed the result."),
    ...(mistakes ?? []).map((mistake) => mistakeLink(mistake, goTo)),
  ];
}

function mix(title, moves) {
  const rows = moves.map(({ words, share, played }) =>
    html(
      "p",
      { class: those({ share: true, played }) },
      html("span", {}, words, played && " (played)"),
      html("meter", { value: share, "aria-hidden": true }),
      html("span", {}, `${Math.round(100 * share)}%`),
    ),
  );
  return html("div", { class: "mix" }, title, rows);
}

function mixLines({ played, openings }, view, goTo) {
  const turns = played.map(({ at, seat, moves }) => {
    const link = { class: "link", "data-key": at, onclick: () => goTo(at) };
    return mix(html("button", link, `Move ${at + 1}, ${view.seats[seat].name}`), moves);
  });
  return [
    html("h3", {}, "The equilibrium's first move"),
    ...openings.map(({ blues, dealt, moves }) =>
      mix(html("p", { class: "aside" }, `With blue on ${blues}`, dealt && ", as you had"), moves),
    ),
    html("h3", {}, "Its mix wherever it prefers a move"),
    ...turns,
    html("p", { class: "aside" }, "There may be other equilibria, so a move at 0% is not always a mistake."),
  ];
}

export function drawReview(review, view, sides, goTo) {
  redraw(byId("review"), review.mixes ? mixLines(review.mixes, view, goTo) : valueLines(review, view, sides, goTo));
}

export function markMistakes(mistakes) {
  for (const { at, text } of mistakes)
    byId("log").children[at - 1].firstChild.append(html("span", { class: "blunder", title: text }, " ??"));
}
