// The overview's grid: its filters, its search, and moving through it by keyboard.

function overviewView(root, app) {
  const filters = $$(".filters [name]", root);
  const rows = $$(".grid tbody tr", root);
  let typing;
  let latest;

  for (const filter of filters) {
    filter.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => app.set(Object.fromEntries(filters.map((f) => [f.name, f.value]))), filter.name === "q" ? 200 : 0);
    };
  }

  async function update(state) {
    latest = state;
    for (const filter of filters) {
      if (filter !== document.activeElement || filter.name !== "q") filter.value = state.get(filter.name) ?? "";
    }
    const [env, arm, verdict, text] = ["env", "arm", "verdict", "q"].map((name) => state.get(name));
    const found = text && new Set(await app.search(text));
    if (state !== latest) return;
    for (const column of $$("[data-arm]", root)) column.hidden = arm && column.dataset.arm !== arm;
    const results = $$("[data-results]", root);
    const wanted = results.find((section) => section.dataset.results === env) ?? results[0];
    for (const section of results) section.hidden = section !== wanted;
    let shown = 0;
    for (const row of rows) {
      const named = !text || row.cells[0].textContent.toLowerCase().includes(text.toLowerCase());
      const fits = (cell) =>
        !cell.closest("td").hidden &&
        (!verdict || cell.classList.contains(verdict)) &&
        (named || found.has(cell.getAttribute("href")?.slice(1)));
      const cells = !env || row.dataset.env === env ? $$(".mark", row) : [];
      const matches = cells.filter((cell) => !cell.classList.toggle("faded", !fits(cell))).length;
      row.hidden = !matches && Boolean(env || arm || verdict || text);
      shown += matches;
    }
    $("#shown", root).textContent = `${shown.toLocaleString("en")} episode${shown === 1 ? "" : "s"}`;
  }

  function press({ key, target }) {
    if (key === "/") return $("[name=q]", root).focus(), true;
    const row = target.closest(".grid tbody tr");
    if (!row || !key.startsWith("Arrow")) return false;
    const links = (within) => $$("a", within).filter((link) => link.offsetParent);
    const visible = rows.filter((other) => links(other).length);
    const at = links(row).indexOf(target) + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0);
    const there = links(visible[visible.indexOf(row) + ({ ArrowUp: -1, ArrowDown: 1 }[key] ?? 0)] ?? row);
    there[Math.max(0, Math.min(at, there.length - 1))].focus();
    return true;
  }

  return { update, press };
}
