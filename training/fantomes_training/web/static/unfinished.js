// The games in progress that this browser has opened, and the menu's links to them.
// The server gives out no ids, so they are kept in localStorage, each with the time when it was last on the screen.

import { catalogue } from "./catalogue.js";
import { byId, html, redraw } from "./elements.js";
import { call, report } from "./server.js";

const PREFIX = "game:";
const MOST_IDS = 500; // that fit in one request

export function noteGame(id, view) {
  if (view.settled) localStorage.removeItem(PREFIX + id);
  else localStorage.setItem(PREFIX + id, Date.now());
}

const lastSeen = (id) => Number(localStorage.getItem(PREFIX + id));

// The most recent first. Those that have ended, or that the server no longer has, are forgotten.
async function fetchGames() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  const allIds = keys.map((key) => key.slice(PREFIX.length));
  const ids = allIds.toSorted((a, b) => lastSeen(b) - lastSeen(a)).slice(0, MOST_IDS);
  if (!ids.length) return [];
  const games = await call("in-progress", { ids });
  for (const id of ids) {
    if (!games.some((game) => game.id === id)) localStorage.removeItem(PREFIX + id);
  }
  return games;
}

function link({ id, game, players, puzzle }) {
  const names = players.map((agent) => agent ?? "a person").join(", ");
  const words = puzzle ? `Puzzle ${puzzle}` : `${catalogue.games[game].title}: ${names}`;
  const time = new Date(lastSeen(id)).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });
  return html("a", { class: "button", href: `#${id}`, "data-key": id }, words, html("span", { class: "aside" }, time));
}

// "Your game" prefers a game that a person plays to a puzzle or a game that is watched.
function drawLinks(games) {
  const yours = games.find(({ players, puzzle }) => players.includes(null) && !puzzle) ?? games[0];
  byId("back-to-game").hidden = !yours;
  if (yours) byId("back-to-game").href = `#${yours.id}`;
  byId("unfinished").hidden = games.length < 2;
  redraw(byId("unfinished-games"), games.map(link));
}

export async function offerUnfinishedGames() {
  try {
    const games = await fetchGames();
    if (!byId("menu").hidden) drawLinks(games);
  } catch (error) {
    report(error, offerUnfinishedGames);
  }
}
