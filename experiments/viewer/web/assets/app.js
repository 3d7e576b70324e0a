// Routing. What follows `#` names a part (which episode) and the state within it (which step).

const VIEWS = { overview: overviewView, task: taskView, episode: episodeView, memory: memoryView, ability: () => ({ update() {}, press() {} }) };
const main = $("main");
const homeTitle = document.title;
const places = new Map(); // Where the reader was, at each address that they have left.
const here = () => location.hash.slice(1) || "overview";
let shown = {};
let overview = "overview"; // With the filters that it last had.

const app = {
  search,
  isRefreshing: false,
  address: (name, more) => `${name}?${new URLSearchParams({ ...Object.fromEntries(parse(here()).state), ...more })}`,
  part: (name, more) => load(app.address(name, more)),

  get searched() {
    return parse(overview).state.get("q");
  },

  // What is pushed, Back undoes.
  set(changes, how = "replace") {
    const { name, state } = parse(here());
    for (const [field, value] of Object.entries(changes)) value ? state.set(field, value) : state.delete(field);
    history[`${how}State`]({ ...history.state, ...(how === "push" && { pushed: true }) }, "", `#${name}?${state}`.replace(/\?$/, ""));
    rememberFilters();
    shown.address = here();
    update();
  },
};

const update = async () => shown.view?.update(parse(here()).state);

// Each entry of the history keeps the overview's filters, so that they outlast a reload.
function rememberFilters() {
  overview = parse(here()).name === "overview" ? here() : (history.state?.overview ?? overview);
  if (history.state?.overview !== overview && parse(here()).name !== "overview") history.replaceState({ overview }, "");
  $(".bar nav > a").href = `#${overview}`;
}

async function navigate() {
  const name = canonical(here());
  rememberFilters();
  if (name === shown.name) {
    shown.address = here();
    await update();
  } else {
    main.ariaBusy = true;
    const html = await load(here());
    if (name !== canonical(here())) return;
    places.set(shown.address, { top: scrollY, within: $(".pane")?.scrollTop, link: document.activeElement.getAttribute("href") });
    $("dialog").close();
    present(name, fragment(html ?? notice("The viewer has stopped. Start <code>mulligan view</code> again.")));
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
    await update();
    if (places.has(here())) returnTo(places.get(here()));
  }
  main.ariaBusy = false;
}

function returnTo({ top, within, link }) {
  $$("a[href]", main).find((other) => other.getAttribute("href") === link && !other.closest("[hidden]"))?.focus({ preventScroll: true });
  $(".pane")?.scrollTo(0, within);
  scrollTo(0, top);
}

function present(name, source) {
  main.replaceChildren(...[...source.childNodes].map(adopt));
  const root = $("[data-view]", main);
  const crumbs = [...($("[data-crumb]", source)?.children ?? [])].map((crumb) => crumb.cloneNode(true));
  $("#crumbs").replaceChildren(...crumbs);
  document.title = [...crumbs.map((crumb) => crumb.textContent).reverse(), homeTitle].join(" · ");
  shown = { name, address: here(), view: root && VIEWS[root.dataset.view](root, app) };
}

// Shows what a running experiment has added. It gives whether that was done.
async function refresh() {
  const { name } = shown;
  const html = await load(name);
  if (html === null || name !== shown.name || name !== canonical(here())) return false;
  const source = fragment(html);
  await keepingPlace(async () => {
    if (shown.view && $("[data-view]", source)) patchChildren(main, source);
    else present(name, source);
    app.isRefreshing = true;
    await update();
    app.isRefreshing = false;
  });
  return true;
}

async function follow(seen) {
  const started = performance.now();
  try {
    const [revision, status] = await Promise.all([ask("revision", "json"), load("status")]);
    $("#offline").hidden = revision !== null;
    if (status !== null) await keepingPlace(() => patchChildren($("#status"), fragment(status)));
    if (revision !== null && revision !== seen && (await refresh())) seen = revision;
  } finally {
    // A large run is asked less often, so that watching it does not slow it.
    setTimeout(follow, Math.max(1000, 5 * (performance.now() - started)), seen);
  }
}

addEventListener("hashchange", navigate);
addEventListener("change", ({ target }) => target.matches("[data-go]") && (location.hash = target.value));
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog").open || event.target.matches("input, select")) return;
  if (shown.view?.press(event)) event.preventDefault();
});

const system = matchMedia("(prefers-color-scheme: dark)");
system.onchange = () => document.documentElement.classList.toggle("dark", system.matches);
system.onchange();
$("#theme").onclick = () => document.documentElement.classList.toggle("dark");

patchChildren($("#status"), fragment($("#status").dataset.source));
await navigate();
if (!saved.size) follow(Number(main.dataset.revision));
