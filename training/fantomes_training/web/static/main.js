// The address holds the game's id, so a reload returns to it. With no id, the page shows the menu.

import { catalogue, loadCatalogue } from "./catalogue.js";
import { byId } from "./elements.js";
import { Menu } from "./menu.js";
import { acceptFiles, openGivenReplay } from "./opening.js";
import { mayLeave } from "./screens.js";
import { dismiss, report } from "./server.js";
import { Table } from "./table.js";
import "./rules.js";

let menu = null;
let table = null; // the game on the screen, if any

// Shows what the address names. `leafing` is whether the Game field of a replay led here.
function route({ leafing = false } = {}) {
  dismiss();
  byId("play-on-dialog").close();
  const lastView = table?.view;
  table?.leave();
  const id = location.hash.slice(1);
  if (/^\w+$/.test(id)) {
    table = new Table(id, { leafing, onGone: returnToMenu });
  } else {
    table = null;
    menu.show(lastView);
  }
  if (!leafing) scrollTo(0, 0);
}

function returnToMenu(error) {
  history.replaceState(null, "", location.pathname);
  route();
  report(error);
}

// Another tab may have changed what this one shows.
function catchUp() {
  if (table) table.catchUp();
  else menu.catchUp();
}

function start() {
  menu = new Menu();
  addEventListener("hashchange", () => route());
  addEventListener("leaf", () => route({ leafing: true }));
  addEventListener("focus", catchUp);
  document.addEventListener("visibilitychange", () => {
    // Whoever comes back to this tab may be the other player.
    if (document.hidden) table?.cover();
    else catchUp();
  });
  acceptFiles(catalogue.max_replay_bytes);
  route();
  // "New game" leaves a bare # in the address, so a reload there stays on the menu.
  if (catalogue.replay && !location.href.includes("#")) openGivenReplay();
}

byId("new-game").onclick = mayLeave;
byId("pace").value = localStorage.pace ?? byId("pace").value;
byId("pace").onchange = () => localStorage.setItem("pace", byId("pace").value);
loadCatalogue().then(start, (error) => report(error, () => location.reload()));
