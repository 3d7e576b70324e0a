// A memory as it was after any position, or just after one change.

const openLists = new Set(); // The lists of readers that are open, so that Back finds them open.

function memoryView(root, app) {
  const holder = $("[data-history]", root);
  let source, history, at, turn, since, wanted;
  const goTo = (position) => app.set({ position: String(position), turn: null });
  const listName = (id) => `${canonical(here())} ${id}`;
  root.oninput = ({ target: { name, value } }) => {
    if (name === "position" && value) goTo(value);
    if (name === "since") app.set({ since: value });
    if (name === "memory") location.hash = `${value}&position=${at}${since === null ? "" : `&since=${since}`}`;
  };
  root.addEventListener("toggle", rememberList, true);

  function rememberList({ target }) {
    openLists[target.open ? "add" : "delete"](listName(target.dataset.key));
    show();
  }

  function asOf(entry, counts) {
    const changes = entry.changes.filter(counts);
    if (!changes.length || changes.at(-1).op === "remove") return null;
    return Object.assign({}, ...changes, { counters: Object.assign({}, ...changes.map((change) => change.counters)) });
  }

  // Those of a saved memory have turn 0, and come before all.
  const upTo = (field, moment) => (change) => change[field] <= moment || !change.turn;
  const isSoFar = (change) => (turn === null ? upTo("at", at) : upTo("turn", turn))(change);

  // The two moments that are compared, the earlier first.
  function compared() {
    if (since !== null) return since <= at ? [upTo("at", since), isSoFar] : [isSoFar, upTo("at", since)];
    return [turn === null ? upTo("at", at - 1) : upTo("turn", turn - 1), isSoFar];
  }

  function episodeLink(place) {
    const { address, name } = history.episodes[place];
    return link(address, "", name);
  }

  function sourceOf({ changes: [added, ...later] }) {
    const rewritten = later.findLast((change) => isSoFar(change) && "text" in change && change.by !== null);
    return [
      ...(added.by === null ? [`From ${added.turn ? added.origin : "a saved memory"}`] : ["Taught by ", episodeLink(added.by)]),
      ...(rewritten ? [". Rewritten after ", episodeLink(rewritten.by)] : []),
    ];
  }

  function readersOf(entry) {
    const readers = entry.shown.map((place) => history.episodes[place]);
    if (!readers.length) return element("p", "quiet small", "No episode of this repeat was shown it.");
    const wins = readers.filter((reader) => reader.standing === "won").length;
    const cell = ({ address, standing, mark, name }) => Object.assign(link(address, `mark ${standing}`, mark), { title: name, ariaLabel: name });
    const open = openLists.has(listName(entry.id));
    const summary = element("summary", "", `Shown to ${plural(readers.length, "episode")} in all of this repeat, of which ${wins} won`);
    const list = Object.assign(element("details", "", summary, open && element("p", "readers", ...readers.map(cell))), { open });
    list.dataset.key = entry.id;
    return list;
  }

  function describe(entry, now, ...more) {
    const counters = Object.entries(now.counters).map(([name, count]) => element("span", "tag", `${name} ${count}`));
    const head = element("header", "", element("b", "", `${now.kind || "entry"} ${entry.id}`), ...counters, element("span", "quiet small", ...sourceOf(entry)));
    const item = element("li", "", head, ...more);
    item.dataset.key = entry.id;
    return item;
  }

  function describeHeld(entry) {
    const now = asOf(entry, isSoFar);
    const item = describe(entry, now, element("p", "said", now.text), readersOf(entry));
    return Object.assign(item, { ariaCurrent: entry.id === wanted ? "true" : null });
  }

  function describeChange(entry) {
    const [before, now] = compared().map((moment) => asOf(entry, moment));
    const last = now ?? before ?? Object.assign({}, ...entry.changes);
    const recounted = before && now ? Object.keys(now.counters).filter((name) => now.counters[name] !== before.counters[name]) : [];
    const counted = recounted.map((name) => `${name} ${before.counters[name] ?? "unset"} → ${now.counters[name]}`).join(", ");
    const [word, tone] = !now ? ["removed", "bad"] : !before ? ["added", "good"] : before.text !== now.text ? ["rewritten", "warn"] : ["recounted", ""];
    const text = word === "rewritten" ? marked(before.text, now.text) : [now ? now.text : element("del", "", last.text)];
    const item = describe(entry, last, counted && element("p", "small", counted), element("p", "said", ...text));
    item.firstChild.prepend(element("span", `tag ${tone}`, word));
    return item;
  }

  // The episodes that were played at this moment, or that changed the memory in it.
  function describeMoment(changes) {
    if (history.frozen) return ["This memory is frozen, so it holds what it began with."];
    if (since !== null) return [!changes.length && "Nothing differs."];
    if (!at) return [history.last ? "This is how it began." : "No episode has changed it."];
    if (turn !== null) return ["Just after ", episodeLink(history.turns[turn - 1][1]), "."];
    const makers = new Set(changes.map((change) => change.by));
    const places = [...history.episodes.keys()].filter((place) => makers.has(place) || history.episodes[place].position === at);
    const isBatch = places.some((place) => history.episodes[place].position > at);
    const remark = !changes.length ? "Nothing changed." : isBatch && "The batch's later positions count here too, since this one's retries came after them.";
    return [...places.flatMap((place) => [episodeLink(place), ". "]), remark];
  }

  function show() {
    const fill = (id, children) => patchChildren($(id, root), element("div", "", ...children));
    const held = history.entries.filter((entry) => asOf(entry, isSoFar)).reverse();
    const [earlier, later] = compared();
    const between = (entry) => entry.changes.filter((change) => later(change) && !earlier(change));
    const differs = (entry) => since === null || asOf(entry, earlier) || asOf(entry, later);
    const changed = history.entries.filter((entry) => between(entry).length && differs(entry));
    fill("#held", [plural(held.length, "entry", "entries")]);
    fill("#span", [since === null ? "What changed here" : `What changed from ${history.unit} ${Math.min(since, at)} to ${Math.max(since, at)}`]);
    fill("#played", describeMoment(changed.flatMap(between)));
    fill("#changed", changed.map(describeChange));
    fill("#entries", held.map(describeHeld));
  }

  function update(state) {
    if (source !== holder.dataset.history) history = JSON.parse((source = holder.dataset.history));
    const number = (name, most) => (state.has(name) ? Math.max(0, Math.min(most, Math.floor(Number(state.get(name))) || 0)) : null);
    [turn, since] = [number("turn", history.turns.length), number("since", history.last)];
    // Without a position it opens at the end, and stays there while a live run goes on.
    at = turn === null ? (number("position", history.last) ?? at ?? history.last) : (history.turns[turn - 1]?.[0] ?? 0);
    for (const input of app.isRefreshing ? [] : $$("input", root)) {
      const value = String(input.name === "since" ? (since ?? "") : at);
      if (input.value !== value) input.value = value;
    }
    const isNew = wanted !== Number(state.get("entry"));
    wanted = Number(state.get("entry"));
    show();
    if (isNew) $("#entries [aria-current]", root)?.scrollIntoView({ block: "center" });
  }

  function press({ key }) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (by) goTo(Math.max(0, Math.min(history.last, at + by)));
    return Boolean(by);
  }

  return { update, press };
}
