// Routing. What follows `#` names a part (which episode) and the state within it (which step).

const VIEWS = { overview: overviewView, task: taskView, episode: episodeView };
const KEY = ["env", "task", "arm", "repeat", "position", "trial"];
const main = $("main");
const homeTitle = document.title;
const saved = new Map($$("template[data-part]").map((part) => [canonical(part.dataset.part), part]));
const scrolled = new Map();
let shown = {};
let picking = false; // A menu may be open, which a refresh would close.

function parse(address) {
  const [, name, query] = address.match(/^([^?]*)\??(.*)$/);
  return { name: name || "overview", state: new URLSearchParams(query) };
}

function canonical(address) {
  const { name, state } = parse(address);
  const fields = { overview: [], task: KEY.slice(0, 5), overlay: [...KEY.slice(0, 5), "trials"] }[name] ?? KEY;
  return `${encodeURIComponent(name)}?${new URLSearchParams(fields.map((field) => [field, state.get(field) ?? (field === "position" ? 0 : 1)]))}`;
}

const here = () => location.hash.slice(1);

async function load(address) {
  const name = canonical(address);
  const notice = (text) => `<section class="page empty"><h1>Nothing here</h1><p>${text}</p></section>`;
  if (saved.size) return saved.get(name)?.innerHTML ?? notice("This file does not hold that view.");
  return fetch(`part/${name}`).then(
    (response) => response.text(),
    () => notice("The viewer has stopped. Start <code>mulligan view</code> again."),
  );
}

const app = {
  part: (name, more = {}) => load(`${name}?${new URLSearchParams({ ...Object.fromEntries(parse(here()).state), ...more })}`),

  set(changes) {
    const { name, state } = parse(here());
    for (const [field, value] of Object.entries(changes)) value ? state.set(field, value) : state.delete(field);
    history.replaceState(null, "", `#${name}?${state}`.replace(/\?$/, ""));
    shown.view?.update(state);
  },

  async search(text) {
    if (!saved.size) return (await fetch(`search?${new URLSearchParams({ q: text })}`)).json();
    const has = (said) => said.textContent.toLowerCase().includes(text.toLowerCase());
    return [...saved.values()].filter((part) => $$("[data-said]", part.content).some(has)).map((part) => part.dataset.part);
  },
};

async function navigate() {
  const name = canonical(here());
  if (name !== shown.name) {
    main.ariaBusy = true;
    const html = await load(here());
    if (name !== canonical(here())) return;
    scrolled.set(shown.name, scrollY);
    $("dialog").close();
    present(name, html);
    main.focus({ preventScroll: true });
    await shown.view?.update(parse(here()).state);
    scrollTo(0, name.startsWith("overview") ? (scrolled.get(name) ?? 0) : 0);
  } else shown.view?.update(parse(here()).state);
  main.ariaBusy = false;
}

function present(name, html) {
  main.innerHTML = html;
  const root = $("[data-view]", main);
  const crumbs = [...($("[data-crumb]", main)?.children ?? [])];
  $("#crumbs").replaceChildren(...crumbs);
  document.title = [...crumbs.map((crumb) => crumb.textContent).reverse(), homeTitle].join(" · ");
  shown = { name, html, view: root && VIEWS[root.dataset.view](root, app) };
}

// Shows what a running experiment has added, leaving the reader where they were.
async function refresh() {
  const { name } = shown;
  const html = await load(name);
  if (name !== shown.name || $("dialog").open || picking) return false;
  if (html === shown.html) return true;
  const [top, within, active] = [scrollY, $(".pane")?.scrollTop, document.activeElement];
  const opened = $$("details", main).map((details) => details.open);
  if (active.name === "q") app.set({ q: active.value });
  present(name, html);
  $$("details", main).forEach((details, index) => (details.open = opened[index] ?? details.open));
  const updated = shown.view?.update(parse(here()).state);
  const same = (other) => other.href === active.href && other.name === active.name;
  $$("a, [name]", main).find(same)?.focus({ preventScroll: true });
  await updated;
  $(".pane")?.scrollTo(0, within);
  scrollTo(0, top);
  return true;
}

async function follow(seen) {
  const started = performance.now();
  const revision = await fetch("revision").then((response) => response.json()).catch(() => null);
  $("#status").textContent = revision === null ? "Not connected" : "";
  if (revision !== null && revision !== seen && (await refresh())) seen = revision;
  // A large run is asked less often, so that watching it does not slow it.
  setTimeout(follow, Math.max(revision === null ? 5000 : 1500, 5 * (performance.now() - started)), seen);
}

addEventListener("pointerdown", (event) => (picking = event.target.matches("select")));
addEventListener("change", () => (picking = false));
addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog").open || event.target.matches("input, select")) return;
  if (shown.view?.press(event)) event.preventDefault();
});

const system = matchMedia("(prefers-color-scheme: dark)");
(system.onchange = () => document.documentElement.classList.toggle("dark", system.matches))();
$("#theme").onclick = () => document.documentElement.classList.toggle("dark");

await navigate();
if (!saved.size) follow(Number(main.dataset.revision));
