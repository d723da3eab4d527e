// Shows the console to someone who has a session, and the sign-in page to anyone else.

import { takeTicket } from "./address.js";
import { redeem, session, sessionEvents } from "./api.js";
import { fill } from "./dom.js";
import { openShell } from "./shell.js";
import { signInPage } from "./sign-in.js";

let showing;

function show(reason) {
  showing?.abort();
  showing = new AbortController();
  if (session()) {
    openShell(session().agent, showing.signal);
  } else {
    fill(document.body, signInPage(reason));
    document.getElementById("token").focus();
  }
}

/** Signs in with the ticket in the address, and returns whether there was one. */
function enter() {
  const ticket = takeTicket();
  if (ticket !== null) redeem(ticket).catch((error) => show(error.message));
  return ticket !== null;
}

sessionEvents.addEventListener("change", ({ detail }) => show(detail));
addEventListener("hashchange", enter); // an address that is pasted into an open tab loads no page
if (!enter()) show();
