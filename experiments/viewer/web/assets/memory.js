// A memory as it was after any position.

function memoryView(root, app) {
  const holder = $("[data-history]", root);
  let source, history, at;
  root.oninput = ({ target }) => target.name === "position" && target.value && app.set({ position: target.value });

  function asOf(entry, position) {
    const changes = entry.changes.filter((change) => change.at <= position);
    if (!changes.length || changes.at(-1).op === "remove") return null;
    return Object.assign({}, ...changes, { counters: Object.assign({}, ...changes.map((change) => change.counters)) });
  }

  function episodeLink(place) {
    const { address, name } = history.episodes[place];
    return link(address, "", name);
  }

  function sourceOf({ changes: [added, ...later] }) {
    const rewritten = later.findLast((change) => change.at <= at && "text" in change && change.by !== null);
    return [
      ...(added.by === null ? [`From ${added.at ? added.origin : "a saved memory"}`] : ["Taught by ", episodeLink(added.by)]),
      ...(rewritten ? [". Rewritten after ", episodeLink(rewritten.by)] : []),
    ];
  }

  function readersOf(entry) {
    const readers = entry.shown.map((place) => history.episodes[place]);
    if (!readers.length) return element("p", "quiet small", "No episode of this repeat was shown it.");
    const wins = readers.filter((reader) => reader.standing === "won").length;
    const list = element("details", "", element("summary", "", `Shown to ${plural(readers.length, "episode")} in all, of which ${wins} won`));
    const cell = ({ address, standing, mark, name }) => Object.assign(link(address, `mark ${standing}`, mark), { title: name, ariaLabel: name });
    list.ontoggle = () => list.children[1] ?? list.append(element("p", "readers", ...readers.map(cell)));
    return list;
  }

  function describe(entry, now, ...more) {
    const counters = Object.entries(now.counters).map(([name, count]) => element("span", "tag", `${name} ${count}`));
    const head = element("header", "", element("b", "", `${now.kind || "entry"} ${entry.id}`), ...counters, element("span", "quiet small", ...sourceOf(entry)));
    const item = element("li", "", head, ...more);
    item.dataset.entry = entry.id;
    return item;
  }

  function describeChange(entry) {
    const [before, now] = [asOf(entry, at - 1), asOf(entry, at)];
    const last = now ?? before ?? Object.assign({}, ...entry.changes);
    const was = before && now && Object.keys(now.counters).filter((name) => now.counters[name] !== before.counters[name]);
    const counted = (was || []).map((name) => `${name} ${before.counters[name] ?? "unset"} → ${now.counters[name]}`).join(", ");
    const [word, tone] = !now ? ["removed", "bad"] : !before ? ["added", "good"] : before.text !== now.text ? ["rewritten", "warn"] : ["recounted", ""];
    const item = describe(
      entry,
      last,
      counted && element("p", "small", counted),
      word === "rewritten" && element("p", "said", element("del", "", before.text)),
      element("p", "said", now ? now.text : element("del", "", last.text)),
    );
    item.firstChild.prepend(element("span", `tag ${tone}`, word));
    return item;
  }

  function update(state) {
    if (source !== holder.dataset.history) history = JSON.parse((source = holder.dataset.history));
    // Without a position it opens at the end, and stays there while a live run goes on.
    const asked = Math.max(0, Math.min(history.last, Math.floor(Number(state.get("position") ?? at ?? Infinity)) || 0));
    if (asked === at && app.isRefreshing) return;
    at = asked;
    for (const input of $$("[name=position]", root)) if (input.value !== String(at)) input.value = at;
    const held = history.entries.filter((entry) => asOf(entry, at)).reverse();
    const changed = history.entries.filter((entry) => at && entry.changes.some((change) => change.at === at));
    const played = history.episodes.flatMap((episode, place) => (episode.position === at ? [episodeLink(place), " "] : []));
    $("#held", root).textContent = plural(held.length, "entry", "entries");
    $("#played", root).replaceChildren(...played, changed.length ? "" : at ? "Nothing changed." : "Nothing has been played yet.");
    $("#changed", root).replaceChildren(...changed.map(describeChange));
    $("#entries", root).replaceChildren(
      ...held.map((entry) => describe(entry, asOf(entry, at), element("p", "said", asOf(entry, at).text), readersOf(entry))),
    );
    const wanted = $$("#entries li", root).find((item) => item.dataset.entry === state.get("entry"));
    if (wanted) wanted.ariaCurrent = "true";
    if (!document.activeElement.name) wanted?.scrollIntoView({ block: "center" });
  }

  function press({ key }) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (by) app.set({ position: String(Math.max(0, Math.min(history.last, at + by))) });
    return Boolean(by);
  }

  return { update, press };
}
