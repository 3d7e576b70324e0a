// The panel with a step's requests and raw replies.

function showPrompts(calls, step) {
  $("#calls").replaceChildren(...unpack(calls, step).map(describeCall));
  $("#calls-title").textContent = step ? `Step ${step}: prompt and reply` : "Prompts outside play";
  if (!$("dialog").open) $("dialog").showModal();
  $("#calls").focus({ preventScroll: true });
  ($("#calls .broken") ?? $$("#calls .message").at(-1))?.scrollIntoView({ block: "nearest" });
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
