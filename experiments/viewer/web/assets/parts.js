// Where the parts of the viewer come from: the server, or the saved file itself.

const SERIES = ["env", "task", "arm", "repeat", "position"];
const EPISODE = [...SERIES, "trial", "fork"];
const FIELDS = { overview: [], status: [], memory: ["arm", "repeat", "env"], ability: ["arm", "env"], task: SERIES, overlay: [...SERIES, "trials", "room"], graph: [...EPISODE, "room"] };
const DEFAULTS = { position: 0, fork: "", env: "" };

const saved = new Map($$("template[data-part]").map((part) => [canonical(part.dataset.part), part]));
let pictures;

function parse(address) {
  const [, name, query] = address.match(/^([^?]*)\??(.*)$/);
  return { name: name || "overview", state: new URLSearchParams(query) };
}

// An address without the state within its view, such as the step or a filter.
function canonical(address) {
  const { name, state } = parse(address);
  const fields = Object.hasOwn(FIELDS, name) ? FIELDS[name] : EPISODE;
  return `${encodeURIComponent(name)}?${new URLSearchParams(fields.map((field) => [field, state.get(field) ?? DEFAULTS[field] ?? 1]))}`;
}

const notice = (text) => `<section class="page empty"><h1>Nothing here</h1><p>${text}</p></section>`;
const STOPPED = notice("The viewer has stopped. Start <code>mulligan view</code> again.");
// A 403 is from another server on this port, with another token.
const ask = (url, as, patience) =>
  fetch(url, { signal: patience && AbortSignal.timeout(patience) }).then((response) => (response.status === 403 ? null : response[as]())).catch(() => null);

// It gives null if the server does not answer.
async function load(address) {
  const name = canonical(address);
  if (!saved.size) return ask(`part/${name}`, "text");
  return saved.get(name)?.innerHTML ?? (await (pictures ??= unpackPictures())).get(name) ?? notice("This file does not hold that view.");
}

async function unpackPictures() {
  const bytes = Uint8Array.from(atob($("#pictures").content.textContent), (letter) => letter.charCodeAt(0));
  const listed = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  return new Map(listed.flatMap(([names, picture]) => names.map((name) => [canonical(name), picture])));
}

function search(query) {
  if (!saved.size) return ask(`hits?${new URLSearchParams({ q: query })}`, "json");
  return hitsAmong([...saved.values()].filter((part) => part.dataset.part.startsWith("episode")), query);
}
