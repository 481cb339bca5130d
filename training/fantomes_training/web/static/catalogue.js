// What the server offers: the games with their variants, the puzzles, and the command line's replay.

import { call } from "./server.js";

export const catalogue = {};

export async function loadCatalogue() {
  Object.assign(catalogue, await call("menu"));
}
