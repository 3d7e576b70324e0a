// Where the reader is on a page. It outlasts an arrival, a visit elsewhere and a reload.

const places = new Map(); // At each address that they have left.
const scrollers = () => $$(".pane, .wide");
const rowsInView = () => $$(".grid tbody tr:not([hidden])");

// What is above the grid may grow, and its rows may be sorted again. So a row marks the place.
function firstRowInView() {
  const top = Math.max(0, $(".wide")?.getBoundingClientRect().top ?? 0);
  const row = scrollY > 0 && rowsInView().find((each) => each.getBoundingClientRect().bottom > top);
  return row && row.getBoundingClientRect().top < innerHeight ? row : null;
}

function keepingPlace(change) {
  const row = firstRowInView();
  const before = row?.getBoundingClientRect().top;
  change();
  if (row?.checkVisibility()) scrollBy(0, row.getBoundingClientRect().top - before);
}

function leave(address) {
  const row = firstRowInView();
  const within = scrollers().map((each) => [each.scrollLeft, each.scrollTop]);
  const marks = { key: row?.dataset.key, offset: row?.getBoundingClientRect().top, link: document.activeElement.getAttribute("href") };
  if (address) places.set(address, { top: scrollY, within, ...marks });
}

function returnTo(address) {
  if (!places.has(address)) return;
  const { top, within, key, offset, link } = places.get(address);
  const links = $$("main a[href]").filter((other) => other.getAttribute("href") === link && !other.closest("[hidden]"));
  (key ? links.at(-1) : links[0])?.focus({ preventScroll: true });
  scrollers().forEach((each, at) => each.scrollTo(...(within[at] ?? [0, 0])));
  scrollTo(0, top);
  const row = key && rowsInView().find((each) => each.dataset.key === key);
  for (const scroller of row ? [window, $(".wide")] : []) scroller.scrollBy(0, row.getBoundingClientRect().top - offset);
}

function keepForReload(address) {
  leave(address);
  sessionStorage.setItem(location.pathname, JSON.stringify([address, places.get(address)]));
}

history.scrollRestoration = "manual";
if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") {
  places.set(...JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]"));
}
