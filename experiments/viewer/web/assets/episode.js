// The task and episode views. A view has `update`, for a change of its URL or its data, and `press`.

function taskView(root, app) {
  const choice = () => $("select[name=trials]", root);
  const open = ({ trial }, [step]) => (location.hash = `${$(`a[data-trial="${trial}"]`, root).hash}&step=${step}`);
  let figure, drawn;
  root.onchange = ({ target }) => target === choice() && app.set({ trials: target.value });
  root.onclick = ({ target }) => target.closest("[data-forks]") && $(`a[data-trial="${figure.tracks[0].trial}"]`, root).click();

  async function update(state) {
    markSaid(root, app);
    if (!choice()) return;
    const trials = state.get("trials") ?? choice().options[0].value;
    if (choice().value !== trials) choice().value = trials;
    figure ??= new Figure($(".figure", root), null, open);
    figure.load = (room) => app.part("overlay", { trials, room });
    await figure.show(trials !== drawn);
    drawn = figure.canvas && trials;
  }

  return { update, press: (event) => figure?.press(event) };
}

function episodeView(root, app) {
  const steps = () => $$("[data-step]", root);
  const dialog = $("dialog");
  let current = 0;
  let figure, prompt;

  // Picking a line again moves on to the next step that took it.
  function pick(track, taken) {
    if (track !== figure.tracks.at(-1)) location.hash = app.address("episode", { fork: track.fork, step: taken[0] });
    else app.set({ step: taken.find((n) => n > current && taken.includes(current)) ?? taken[0] });
  }

  root.onclick = ({ target }) => {
    const [step, calls, forks] = ["step", "calls", "forks"].map((name) => target.closest(`[data-${name}]`)?.dataset[name]);
    if (step) app.set({ step });
    if (target.closest("a")?.href === location.href) steps()[current - 1]?.scrollIntoView({ block: "nearest" });
    if (calls) app.set({ prompt: calls }, "push");
    if (forks) $(`[data-after="${forks}"]`, root).focus();
  };
  // The panel follows the URL, as everything does, so Back closes it.
  const close = () => (history.state?.pushed ? history.back() : app.set({ prompt: null }));
  dialog.oncancel = (event) => {
    event.preventDefault();
    close();
  };
  // A selection that is dragged out of the panel ends in a click on its backdrop too.
  let pressed;
  dialog.onpointerdown = ({ target }) => (pressed = target);
  dialog.onpointerup = ({ target }) => (pressed = target === pressed ? target : null);
  dialog.onclick = ({ target }) => (target.matches("#close") || (target === dialog && pressed === dialog)) && close();

  function select(number) {
    if (number === current) return;
    current = number;
    figure?.light(number);
    steps().forEach((step, index) => {
      step.ariaCurrent = index + 1 === number ? "step" : null;
      step.tabIndex = index + 1 === (number || 1) ? 0 : -1;
    });
    if (!document.activeElement.closest(".figure")) steps()[number - 1]?.focus({ preventScroll: true });
    steps()[number - 1]?.scrollIntoView({ block: "nearest" });
  }

  async function update(state) {
    if ($("[data-overlay]", root)) figure ??= new Figure($(".figure", root), (room) => app.part("graph", { room }), pick);
    if (!state.has("prompt")) dialog.close();
    if (!figure?.html || app.isRefreshing) await figure?.show();
    markSaid(root, app);
    select(steps()[state.get("step") - 1] ? Number(state.get("step")) : 0);
    const isShown = prompt === state.get("prompt") && (dialog.open || app.isRefreshing);
    prompt = state.get("prompt");
    if (isShown || prompt === null) return;
    const calls = await app.part("calls");
    if (calls && prompt !== null && root.isConnected) showPrompts(JSON.parse(fragment(calls).textContent), Number(prompt));
  }

  function press(event) {
    if (figure?.press(event)) return true;
    const by = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, End: Infinity, Home: -Infinity }[event.key];
    if (by) app.set({ step: Math.min(steps().length, Math.max(1, current + by)) });
    else if (event.key === "Enter" && event.target.dataset.step) ($("[data-calls]", event.target) ?? event.target).click();
    else return false;
    return true;
  }

  return { update, press };
}

// Marks what the overview was searched for, and the first time, brings it into view.
function markSaid(root, app) {
  const isFirst = !$("mark", root);
  for (const said of $$("[data-said]", root)) markHits(said, app.searched);
  const first = isFirst && ($(".steps mark, .lesson mark", root) ?? $(".pane mark", root));
  if (!first) return;
  first.closest("details")?.setAttribute("open", "");
  first.scrollIntoView({ block: "center" });
}
