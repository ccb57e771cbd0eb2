"use strict";
const FIRST_ROWS = 200;
const [tabs, search, shown, all] = ["tabs", "search", "shown", "all"].map((id) => document.getElementById(id));
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

// All that the reader has chosen. Storage carries it to a worklist that is reached by a link, in this tab or a new one.
const KEY = location.pathname.replace(/index\.html$/, "");
function stored(storage, value) {
  try {
    return value ? window[storage].setItem(KEY, JSON.stringify(value)) : JSON.parse(window[storage].getItem(KEY));
  } catch {
    return null;
  }
}
const state = history.state ?? stored("sessionStorage") ?? (location.hash ? stored("localStorage") : null)
  ?? { tab: 0, search: "", lists: [], everything: false, scroll: 0, link: null };

function remember() {
  state.scroll = scrollY;
  history.replaceState(state, "", location.href.split("#")[0]);
  for (const storage of ["sessionStorage", "localStorage"]) stored(storage, state);
}

function button(label, action) {
  return Object.assign(document.createElement("button"), { textContent: label, onclick: action });
}

function matching(list) {
  const words = folded(state.search).split(/\s+/), { tag } = list.chosen;
  return list.rows.filter((row) => (!tag || row.tags.includes(tag)) && words.every((word) => row.text.includes(word)));
}

function draw(everything = state.everything) {
  const list = lists[state.tab], rows = matching(list), visible = everything ? rows : rows.slice(0, FIRST_ROWS);
  for (const each of lists) {
    each.section.hidden = each !== list;
    each.tab.ariaPressed = each === list;
  }
  for (const each of list.filters) each.ariaPressed = each.value === list.chosen.tag;
  list.body.replaceChildren(...visible.map((row) => row.element));
  shown.textContent = `Showing ${visible.length} of ${rows.length === list.rows.length ? "" : rows.length + " that match, from "}${list.rows.length}.`;
  all.hidden = visible.length === rows.length;
  return visible;
}

function change(action) {
  action();
  state.everything = false;
  draw();
  remember();
}

// A cell's data-value is its number. A cell with none, such as an error, goes last either way.
function sort(list) {
  const { column, descending } = list.chosen, heading = list.headings[column];
  if (!heading) return;
  const numeric = heading.matches(".number, .ranked");
  for (const each of list.headings) each.ariaSort = each !== heading ? null : descending ? "descending" : "ascending";
  for (const row of list.rows) {
    const cell = row.element.cells[column];
    row.key = numeric ? parseFloat(cell?.dataset.value) : cell?.textContent.trim();
    row.blank = numeric ? Number.isNaN(row.key) : !row.key;
  }
  const compare = (a, b) => (descending ? -1 : 1) * (numeric ? a - b : collator.compare(a, b));
  list.rows.sort((a, b) => a.blank - b.blank || (a.blank ? 0 : compare(a.key, b.key)) || a.place - b.place);
}

function focusOn(row, address, options) {
  const links = [...row.element.querySelectorAll("a")];
  row.element.tabIndex = -1;
  (links.find((each) => each.getAttribute("href") === address) ?? links[0] ?? row.element).focus(options);
}

const lists = [...document.querySelectorAll(".list")].map((section, index) => {
  const body = section.querySelector("tbody"), filters = [...section.querySelectorAll(".filters button")];
  const rows = [...body.rows].map((element, place) => {
    const text = folded([...element.cells].map((cell) => cell.textContent).join(" "));
    return { element, place, text, tags: (element.dataset.tags ?? "").split("|") };
  });
  const chosen = (state.lists[index] ??= {}), title = section.querySelector("h2");
  const list = { section, body, rows, filters, chosen, headings: [...section.querySelectorAll("th")] };
  if (!filters.some((each) => each.value === chosen.tag && !each.disabled)) chosen.tag = null;
  title.hidden = true;
  list.tab = tabs.appendChild(button(title.textContent, () => change(() => (state.tab = index))));
  list.headings.forEach((heading, column) => heading.replaceChildren(button(heading.textContent.trim(), () => change(() => {
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.matches(".number");
    Object.assign(chosen, { column, descending });
    sort(list);
  }))));
  for (const filter of filters) filter.onclick = () => change(() => (chosen.tag = chosen.tag === filter.value ? null : filter.value));
  body.onclick = (event) => {
    state.link = event.target.closest("a")?.getAttribute("href");
    remember();
  };
  sort(list);
  body.replaceChildren();
  section.classList.add("ready");
  return list;
});

// Reports link to `#slide=FOLDER` for their row, and to `#after=FOLDER` for the next slide in the reader's order.
function nextAfter(folder) {
  const isIt = (link) => decodeURIComponent(link.getAttribute("href")).startsWith(`./${folder}/`);
  const linksIn = (rows) => rows.flatMap((row) => [...row.element.querySelectorAll(row.element.dataset.slide ? "td:first-child a" : "a.slide")]);
  const links = [matching(lists[state.tab]), lists.at(-1).rows].map(linksIn).find((each) => each.some(isIt));
  return links?.[links.findIndex(isIt) + 1];
}

function restore() {
  const asked = new URLSearchParams(location.hash.slice(1)), next = asked.has("after") && nextAfter(asked.get("after"));
  if (next) return location.replace(next.href);
  const folder = asked.get("slide") ?? asked.get("after"), list = lists[state.tab];
  const isWanted = (link) => (folder ? decodeURIComponent(link).startsWith(`./${folder}/`) : link === state.link);
  const wantedIn = (row) => [...row.element.querySelectorAll("a")].map((each) => each.getAttribute("href")).find(isWanted);
  const rows = folder || state.link ? matching(list) : [], at = rows.findIndex(wantedIn);
  state.everything ||= at >= FIRST_ROWS;
  draw();
  scrollTo(0, state.scroll);
  if (at >= 0) focusOn(rows[at], wantedIn(rows[at]), { preventScroll: !folder });
  if (asked.has("after")) shown.textContent += " That was the last slide.";
  remember();
}

history.scrollRestoration = "manual";
state.tab = Math.min(state.tab, lists.length - 1);
search.value = state.search;
search.oninput = () => change(() => (state.search = search.value));
all.onclick = () => {
  state.everything = true;
  focusOn(draw()[FIRST_ROWS]);
  remember();
};
window.onbeforeprint = () => draw(true);
window.onafterprint = () => draw();
window.onpagehide = remember;
window.onhashchange = restore;
for (const each of document.querySelectorAll(".tools, .more")) each.hidden = false;
restore();
