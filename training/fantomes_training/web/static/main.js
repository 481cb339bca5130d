// The address holds the game's id, so a reload returns to it. With no id, the page shows the menu.

import { byId } from "./elements.js";
import { Menu } from "./menu.js";
import { call, dismiss, report } from "./server.js";
import { Table } from "./table.js";

function run({ games, first }) {
  const menu = new Menu(games, first);
  let table = null;

  function lost(error) {
    history.replaceState(null, "", location.pathname);
    route();
    report(error);
  }

  function route() {
    dismiss();
    table?.leave();
    const played = table?.view;
    const id = location.hash.slice(1);
    table = /^\w+$/.test(id) ? new Table(id, games, lost) : null;
    if (!table) menu.show(played);
    scrollTo(0, 0);
  }

  addEventListener("hashchange", route);
  route();
}

byId("show-rules").onclick = () => byId("rules").showModal();
byId("pace").value = localStorage.pace ?? byId("pace").value;
byId("pace").onchange = () => (localStorage.pace = byId("pace").value);
call("menu").then(run, (error) => report(error, () => location.reload()));
