// The task and episode views. Each returns `update`, for a change of URL within it, and `press`.

function taskView(root, app) {
  const choice = $("select[name=trials]", root);
  let figure;
  $("[data-go]", root)?.addEventListener("change", (event) => (location.hash = event.target.value));
  choice?.addEventListener("change", () => app.set({ trials: choice.value }));

  function open([step], trial) {
    location.hash = `${$(`a[data-trial="${trial}"]`, root).hash}&step=${step}`;
  }

  async function update(state) {
    if (!choice) return;
    const trials = (choice.value = state.get("trials") ?? choice.options[0].value);
    const html = await app.part("overlay", { trials });
    if (choice.value && choice.value !== trials) return;
    const holder = $("[data-overlay]", root);
    holder.innerHTML = html;
    figure = $(".canvas", holder) && new Figure(holder, open);
  }

  return { update, press: (event) => figure?.press(event) };
}

function episodeView(root, app) {
  const steps = $$("[data-step]", root);
  const dialog = $("dialog");
  let current = 0;
  let calls;

  // Picking an arrow again moves on to the next step that took it.
  const pickArrow = (taken) => app.set({ step: taken.find((n) => n > current && taken.includes(current)) ?? taken[0] });
  const figure = $(".canvas", root) && new Figure(root, pickArrow);

  $(".transcript", root).onclick = ({ target }) => {
    const step = target.closest("[data-step]")?.dataset.step;
    const prompt = target.closest("[data-calls]")?.dataset.calls;
    if (step || prompt) app.set({ step: step ?? current, prompt });
  };
  // The dialog follows the URL, as everything does.
  dialog.oncancel = $("#close").onclick = () => app.set({ prompt: null });
  dialog.onclick = ({ target }) => target === dialog && app.set({ prompt: null });

  function select(number) {
    if (number === current) return;
    current = number;
    figure?.light(number);
    steps.forEach((step, index) => {
      step.ariaCurrent = index + 1 === number ? "step" : null;
      step.tabIndex = index + 1 === (number || 1) ? 0 : -1;
    });
    steps[number - 1]?.focus({ preventScroll: true });
    steps[number - 1]?.scrollIntoView({ block: "nearest" });
  }

  async function update(state) {
    select(steps[state.get("step") - 1] ? Number(state.get("step")) : 0);
    if (!state.has("prompt")) return dialog.close();
    const step = Number(state.get("prompt"));
    calls ??= app.part("calls").then((html) => JSON.parse(textOf(html)));
    $("#calls").replaceChildren(...unpack(await calls, step).map(describeCall));
    $("#calls-title").textContent = step ? `Step ${step}: prompt and reply` : "Prompts for the lesson";
    if (!dialog.open) dialog.showModal();
    $("#calls").scrollTop = $("#calls").scrollHeight;
  }

  function press(event) {
    if (figure?.press(event)) return true;
    const by = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, End: Infinity, Home: -Infinity }[event.key];
    if (by) app.set({ step: Math.min(steps.length, Math.max(1, current + by)) });
    else if (event.key === "Enter" && event.target.dataset.step) ($("[data-calls]", event.target) ?? event.target).click();
    else return false;
    return true;
  }

  return { update, press };
}

// The calls of one step, with their prompts made whole again.
function unpack(calls, step) {
  const last = new Map();
  return calls.flatMap((call) => {
    const lines = (last.get(call.role) ?? []).slice(0, call.kept).concat(call.lines);
    last.set(call.role, lines);
    return call.step === step ? [{ ...call, lines }] : [];
  });
}

function describeCall(call) {
  const messages = [];
  for (const line of call.lines) {
    if (Array.isArray(line)) messages.push({ role: line[0], lines: [] });
    else messages.at(-1).lines.push(line);
  }
  const tokens = call.input === null ? [] : [`${call.input} tokens in, ${call.output ?? "?"} out`];
  const block = (label, text, kind = "") => element("div", `message ${kind}`, element("span", "label", label), element("pre", "", text));
  return element(
    "article",
    "",
    element("h3", "", [call.role, call.model, ...tokens].join(" · ")),
    element("p", "quiet", JSON.stringify(call.settings)),
    ...messages.map(({ role, lines }) => block(role, lines.join("\n"))),
    call.reasoning && block("reasoning", call.reasoning, "raw"),
    block(call.fault ? `broken reply, never played: ${call.fault}` : "raw reply", call.reply, call.fault ? "broken" : "raw"),
  );
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function textOf(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content.textContent;
}
