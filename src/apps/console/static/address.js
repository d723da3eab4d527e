// Addresses in the console, which are fragments: #/graphs?graph=team:core&node=api

export function href(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? null) !== null);
  const query = String(new URLSearchParams(given)).replaceAll("%3A", ":");
  return `#/${view}${query && "?"}${query}`;
}

export function here() {
  const [, view, query] = location.hash.match(/^(?:#\/([^?]*))?\??(.*)/s);
  return { view: view || "overview", parameters: Object.fromEntries(new URLSearchParams(query)) };
}

/** Opens a page. If it is the one that is open, it is loaded again. */
export function go(view, parameters) {
  const before = location.href;
  location.hash = href(view, parameters);
  if (location.href === before) dispatchEvent(new Event("hashchange"));
}

/** Take a ticket out of the address, and so out of the browser's history. */
export function takeTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket !== null) history.replaceState(null, "", href("overview"));
  return ticket;
}
