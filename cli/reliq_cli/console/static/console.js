// Keeps a page up to date by changing only what differs. Every page works without it.
"use strict";

const byId = (id) => document.getElementById(id);
const PATIENCE_MS = 10_000;
const OLD_MS = 10_000;
const HIDDEN_TAB_MS = 30_000;
const MOST_LOG_LINES = 20_000;
const interval = 1000 * document.body.dataset.refresh;

const isAtEnd = (log) => log.scrollHeight - log.scrollTop - log.clientHeight < 8;
const keys = (parent) => [...parent.children].map((child) => child.id).join();
const clock = (date) => date.toLocaleTimeString([], { hour12: false, timeZoneName: "short" });

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

let isBehind = false; // Something was left as it was, because it is in use.
let hasNews = false; // A list has other rows now, and waits to be asked for them.

function keeps(node) {
  const isInUse = isSelected(node) || Boolean(node.querySelector?.("input:focus"));
  isBehind ||= isInUse;
  return isInUse;
}

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (!keeps(old)) old.data = fresh.data;
  } else if (old.matches("[data-still]") && keys(old) !== keys(fresh)) {
    hasNews = true;
    for (const row of old.children) {
      const twin = row.id && fresh.querySelector(`#${row.id}`);
      if (twin) update(row, twin);
      row.classList.toggle("gone", twin === null);
    }
  } else if (old.matches(".log")) {
    updateLog(old, fresh);
  } else if (!old.matches("form")) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    updateChildren(old, fresh);
  }
}

// A node that stays is not moved, as that would lose its focus, selection and scroll.
function updateChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const known = new Map([...old.children].map((child) => [child.id, child]));
  const discard = (node) => keeps(node) || node.remove();
  let cursor = old.firstChild;
  const advance = () => {
    const node = cursor;
    cursor = node.nextSibling;
    return node;
  };
  for (const child of [...fresh.childNodes]) {
    while (cursor?.id && !wanted.has(cursor.id)) discard(advance());
    const twin = child.id ? known.get(child.id) : null;
    if (twin) {
      while (cursor && !(cursor.id && wanted.has(cursor.id))) discard(advance());
      if (cursor === twin) advance();
      else if (!keeps(twin) && !twin.matches(":focus-within")) old.insertBefore(twin, cursor);
      update(twin, child);
    } else if (!child.id && cursor && !cursor.id && cursor.nodeName === child.nodeName) {
      update(advance(), child);
    } else if (!child.id && cursor && !cursor.id && keeps(cursor)) {
      advance();
    } else {
      old.insertBefore(child, cursor);
      child.querySelectorAll?.(".log").forEach(scrollToEnd);
    }
  }
  while (cursor) {
    const node = advance();
    if (!(node.id && wanted.has(node.id))) discard(node);
  }
}

// It follows the end, unless someone is reading it: then it only grows.
function updateLog(log, fresh) {
  if (isAtEnd(log) && !isSelected(log)) {
    updateChildren(log, fresh);
    scrollToEnd(log);
    return;
  }
  isBehind = true;
  const joint = log.lastChild && fresh.querySelector(`#${log.lastChild.id}`);
  if (!joint || log.childElementCount > MOST_LOG_LINES) return;
  update(log.lastChild, joint);
  while (joint.nextSibling) log.append(joint.nextSibling);
}

function scrollToEnd(log) {
  log.scrollTop = log.scrollHeight;
}

// What must stay where it is on the screen: what is selected, typed in, pointed at or scrolled to.
function anchor() {
  const selection = getSelection();
  const page = byId("page");
  const isInView = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  return [
    selection.isCollapsed ? null : selection.anchorNode.parentElement,
    page.querySelector(":focus-visible"),
    page.querySelector("a:hover, .log:hover"),
    scrollY > 0 && [...page.querySelectorAll("li[id], tr[id], pre")].find(isInView),
  ]
    .map((element) => element && (element.closest(".log") ?? element))
    .find((element) => element && page.contains(element) && isInView(element));
}

function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const held = anchor();
  const top = held?.getBoundingClientRect().top;
  isBehind = hasNews = false;
  document.title = fresh.title;
  update(byId("page"), fresh.getElementById("page"));
  byId("news").hidden = !hasNews;
  const moved = held?.isConnected ? held.getBoundingClientRect().top - top : 0;
  if (moved) {
    document.body.style.minHeight = `${Math.ceil(scrollY + moved + innerHeight)}px`;
    scrollBy(0, moved);
  }
}

let tag = "";
let latest = null;
let readAt = new Date();
let timer = null;

// Returns what is wrong, if anything is.
async function read() {
  const headers = { "Reliq-Seen": tag || "nothing" };
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(location.href, { headers, signal });
  const text = await response.text();
  if (!response.ok) {
    const told = new DOMParser().parseFromString(text, "text/html").getElementById("trouble");
    return told?.textContent ?? text;
  }
  if (byId("trouble")) return location.reload();
  tag = response.headers.get("Reliq-Tag");
  if (text || isBehind) show((latest = text || latest));
  readAt = new Date(Date.now() - 1000 * response.headers.get("Reliq-Age"));
}

async function refresh() {
  timer = null;
  const trouble = await read().catch(() => "The console does not answer.");
  const stale = trouble ? `This page is stale, as of ${clock(readAt)}. ${trouble}` : "";
  if (byId("stale").textContent !== stale) byId("stale").textContent = stale;
  byId("stale").hidden = !trouble || Boolean(byId("trouble"));
  byId("pulse").textContent = `As of ${clock(readAt)}`;
  byId("old").textContent = `This is as of ${clock(readAt)}. Read it again now`;
  byId("old").hidden = Boolean(trouble) || Date.now() - readAt < OLD_MS;
  if (trouble && !document.title.startsWith("Stale")) document.title = `Stale: ${document.title}`;
  if (trouble) tag = "";
  timer = setTimeout(refresh, document.hidden ? HIDDEN_TAB_MS : interval);
}

if (interval) {
  byId("pulse").textContent = `As of ${clock(readAt)}`;
  timer = setTimeout(refresh, interval);
}
document.addEventListener("visibilitychange", () => {
  if (document.hidden || !timer) return;
  clearTimeout(timer);
  refresh();
});

document.querySelectorAll(".log").forEach(scrollToEnd);
for (const id of ["news", "old"]) byId(id).addEventListener("click", () => location.reload());
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  byId("find").focus();
});

// The URL is for sharing: it needs neither an action's ticket nor the filters that are empty.
const fields = location.search.slice(1).split("&").filter((field) => !/^done=|=$|^$/.test(field));
history.replaceState(null, "", location.pathname + (fields.length ? `?${fields.join("&")}` : ""));

// The command that does the same follows the form.
byId("act")?.addEventListener("input", ({ currentTarget: form }) => {
  const given = new FormData(form);
  const quote = (text) =>
    /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
  const flag = (name, value) => value && `--${name}${value[0] === "-" ? "=" : " "}${quote(value)}`;
  const options = ["to", "note", "from-step"].map((name) => flag(name, given.get(name)));
  const { head, tail } = byId("command").dataset;
  const words = [head, ...options, given.has("force") && "--force", tail];
  byId("command").textContent = words.filter(Boolean).join(" ");
});
