// The dialog that starts a new game from a position of this one.

import { catalogue } from "./catalogue.js";
import { byId } from "./elements.js";
import { playOn } from "./opening.js";
import { Seats, seatsWhere } from "./seats.js";
import { call } from "./server.js";

const isPerson = ({ agent }) => agent === null || agent === "person"; // the latter in a replay

// The seats of a side that people had, or all of them if agents had the whole side.
function peopleOfSide(seats, side) {
  const people = seatsWhere(seats, (seat) => seat.side === side && isPerson(seat));
  return people.length ? people : seatsWhere(seats, (seat) => seat.side === side);
}

// The seats that people take by default. Whoever played keeps their seat, unless the player has asked for another:
// by retrying an agent's move, or by viewing one side.
function defaultPeople({ seats, viewer }, mover, retrying) {
  const people = seatsWhere(seats, isPerson);
  const moversSide = seats[mover].side;
  if (retrying && !people.includes(mover)) return [...new Set([...peopleOfSide(seats, moversSide), mover])];
  if (!retrying && viewer && viewer !== "all") return peopleOfSide(seats, Number(viewer));
  return people.length ? people : peopleOfSide(seats, moversSide);
}

// `played` has, by seat, the offer for the agent that played, or null.
function absenceNote(view, played, people) {
  if (view.puzzle) return "";
  const absent = view.seats.filter((each, seat) => !isPerson(each) && !played[seat] && !people.includes(seat));
  const names = new Set(absent.map(({ agent }) => agent));
  return [...names].map((name) => `${name} played here, but is not on offer: see --agent.`).join(" ");
}

function title(view, retrying) {
  if (retrying) return `Try move ${view.at} again`;
  return view.at ? `After move ${view.at}` : "From the start";
}

// With `retrying`, the move that led to the position is taken back first.
export async function offerToPlayOn(path, view, retrying) {
  const at = retrying ? view.at - 1 : view.at;
  const mover = view.log[at]?.seat ?? view.mover;
  const people = defaultPeople(view, mover, retrying);
  const { offers, played } = await call(`${path}/agents`);
  const seats = new Seats(byId("play-on-seats"), catalogue.games[view.game].seats, { people, former: played });
  seats.offer(offers);
  byId("play-on-title").textContent = title(view, retrying);
  byId("play-on-note").textContent = absenceNote(view, played, people);
  byId("play-on-start").onclick = () => playOn(path, { at, viewer: view.viewer, players: seats.players() });
  byId("play-on-dialog").showModal();
}
