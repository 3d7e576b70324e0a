// The overview's grid: its filters, its search, and moving through it by keyboard.

let rowOrder = new Map(); // As the reader last saw it, so that Back finds each row where it was.

function overviewView(root, app) {
  const filters = () => $$(".filters [name]", root);
  const rows = () => $$(".grid tbody tr", root);
  const box = $("[name=q]", root);
  let typing, latest;
  let goesOn = false; // Back undoes a whole search, and not its last letter.

  const rank = (row) => rowOrder.get(row.dataset.key) ?? rowOrder.size;
  if (rows().some((row, at, all) => at && rank(all[at - 1]) > rank(row))) {
    for (const row of rows().sort((a, b) => rank(a) - rank(b))) row.parentNode.append(row);
  }

  root.oninput = ({ target }) => {
    clearTimeout(typing);
    const apply = () => {
      typing = null;
      if (!root.isConnected) return;
      app.set(Object.fromEntries(filters().map((filter) => [filter.name, filter.value])), goesOn && target === box ? "replace" : "push");
      goesOn = target === box;
    };
    typing = setTimeout(apply, target === box ? 200 : 0);
  };
  root.onclick = ({ target }) => target.closest("[data-to-grid]") && setTimeout(() => $(".episodes", root).scrollIntoView());

  async function update(state) {
    const isArrival = app.isRefreshing && String(state) === String(latest);
    latest = state;
    for (const field of typing ? [] : filters()) {
      const value = state.get(field.name) ?? "";
      if (field.value === value) continue;
      field.value = value;
      goesOn = false;
    }
    const query = termsOf(state.get("q")).length ? state.get("q") : "";
    const hits = query && (await app.search(query));
    if (state !== latest) return;
    const show = () => filter(state, query, hits ?? {}, isArrival);
    isArrival ? keepingPlace(show) : show();
    if (hits === null) $("#shown", root).textContent = "No search without the server";
    rowOrder = new Map(rows().map((row, at) => [row.dataset.key, at]));
  }

  function filter(state, query, hits, isArrival) {
    const [env, arm, model, verdict] = ["env", "arm", "model", "verdict"].map((name) => state.get(name));
    for (const column of $$("[data-arm]", root)) column.hidden = Boolean(arm) && column.dataset.arm !== arm;
    const results = $$("[data-results]", root);
    const wanted = results.find((section) => section.dataset.results === env) ?? results[0];
    for (const section of results) section.hidden = section !== wanted;
    const addressOf = (cell) => cell?.getAttribute("href")?.slice(1);
    const fits = (cell) =>
      !cell.parentNode.hidden &&
      (!model || (cell.dataset.model ?? model) === model) &&
      (!verdict || cell.dataset.kinds.split(" ").includes(verdict)) &&
      (!query || addressOf(cell) in hits);
    let shown = 0;
    for (const row of rows()) {
      const cells = !env || row.dataset.env === env ? $$(".mark", row) : [];
      const matches = cells.filter((cell) => !cell.classList.toggle("faded", !fits(cell)));
      const first = matches.map(addressOf).find(Boolean);
      if (isArrival && row.hidden && matches.length) row.parentNode.append(row); // It is new to the reader.
      row.hidden = !matches.length;
      shown += matches.length;
      if (first) leadTo(row, first, query, hits[first]);
    }
    $("#shown", root).textContent = plural(shown, "episode");
    $("#partial", root).hidden = !(query && $("#partial", root).textContent);
  }

  // A task's name opens the arm of the row's first match, beside which the hit is shown.
  function leadTo(row, episode, query, hit = "") {
    const task = `#${episode.replace(/^episode/, "task").replace(/&trial=\d+/, "")}`;
    const [name, said] = [$("th a", row), $(".hit", row)];
    if (name.getAttribute("href") !== task) name.setAttribute("href", task);
    if ((said.query ?? "") === query && said.textContent === hit) return;
    row.classList.toggle("found", Boolean(hit));
    Object.assign(said, { query, textContent: hit });
    markHits(said, query);
  }

  function press({ key, target }) {
    if (key === "/") {
      box.focus();
      return true;
    }
    const row = target.closest(".grid tbody tr");
    if (!row || !key.startsWith("Arrow")) return false;
    const links = (within) => $$("a", within).filter((link) => !link.closest("[hidden]"));
    const visible = rows().filter((other) => links(other).length);
    const at = links(row).indexOf(target) + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0);
    const there = links(visible[visible.indexOf(row) + ({ ArrowUp: -1, ArrowDown: 1 }[key] ?? 0)] ?? row);
    there[Math.max(0, Math.min(at, there.length - 1))].focus();
    return true;
  }

  return { update, press };
}
