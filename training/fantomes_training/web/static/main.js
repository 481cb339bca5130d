// The address holds the game's id, so a reload returns to it. With no id, the page shows the menu.

import { byId } from "./elements.js";
import { Menu } from "./menu.js";
import { acceptFiles, openGivenReplay } from "./opening.js";
import { mayLeave } from "./screens.js";
import { call, dismiss, report } from "./server.js";
import { Table } from "./table.js";

function run(offered) {
  const menu = new Menu(offered);
  let table = null;

  function lost(error) {
    history.replaceState(null, "", location.pathname);
    route();
    byId("back-to-game").hidden = true;
    report(error);
  }

  function route() {
    dismiss();
    byId("play-on-dialog").close();
    table?.leave();
    const played = table?.view;
    Object.assign(byId("back-to-game"), { hidden: !played || Boolean(played.settled), href: `#${table?.id}` });
    const id = location.hash.slice(1);
    table = /^\w+$/.test(id) ? new Table(id, offered.games, lost) : null;
    if (!table) menu.show(played);
    scrollTo(0, 0);
  }

  addEventListener("hashchange", route);
  acceptFiles(offered.max_replay_bytes);
  route();
  // "New game" leaves a bare # in the address, so a reload there stays on the menu.
  if (offered.replay && !location.href.includes("#")) openGivenReplay();
}

byId("new-game").onclick = mayLeave;
byId("show-rules").onclick = () => byId("rules").showModal();
byId("pace").value = localStorage.pace ?? byId("pace").value;
byId("pace").onchange = () => (localStorage.pace = byId("pace").value);
call("menu").then(run, (error) => report(error, () => location.reload()));
