// Routing. What follows `#` names a part (which episode) and the state within it (which step).

const VIEWS = { overview: overviewView, task: taskView, episode: episodeView, memory: memoryView, ability: () => ({ update() {}, press() {} }) };
const [PATIENCE, LONGEST_REST] = [10_000, 30_000]; // In milliseconds.
const main = $("main");
const homeTitle = document.title;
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
    leave(shown.address);
    $("dialog").close();
    present(name, fragment(html ?? STOPPED));
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
    await update();
    returnTo(here());
  }
  main.ariaBusy = false;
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
  keepingPlace(() => (shown.view && $("[data-view]", source) ? patchChildren(main, source) : present(name, source)));
  app.isRefreshing = true;
  await update();
  app.isRefreshing = false;
  return true;
}

let seen = Number(main.dataset.revision);
let [isCatchingUp, restUntil, lastStatus] = [false, 0, $("#status").dataset.source];

// The status is asked for every second, however long the page itself takes.
async function follow() {
  const [revision, status] = await Promise.all([ask("revision", "json", PATIENCE), ask("part/status", "text", PATIENCE)]);
  setTimeout(follow, 1000);
  const wasOffline = !$("#offline").hidden;
  $("#offline").hidden = revision !== null && status !== null;
  if (!$("#offline").hidden) return;
  if (wasOffline) update();
  if (status !== lastStatus) [restUntil, lastStatus] = [0, status];
  keepingPlace(() => patchChildren($("#status"), fragment(status)));
  if (revision !== seen && !isCatchingUp && performance.now() >= restUntil) catchUp(revision);
}

// A large run is asked less often, so that watching it does not slow it.
async function catchUp(revision) {
  const [started, status] = [performance.now(), lastStatus];
  isCatchingUp = true;
  if (await refresh().finally(() => (isCatchingUp = false))) seen = revision;
  if (status === lastStatus) restUntil = performance.now() + Math.min(4 * (performance.now() - started), LONGEST_REST);
}

addEventListener("pagehide", () => keepForReload(here()));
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
if (!saved.size) follow();
