// Searching a saved file as search.py does a served run, and marking what was found.

const straight = (text) => text.replace(/[‘’]/g, "'");

function termsOf(query) {
  const terms = [...straight(query ?? "").replace(/[“”]/g, '"').matchAll(/"([^"]*)"|[^\s"]+/g)].map(([whole, quoted]) => quoted ?? whole);
  return terms.map((term) => term.trim().replace(/\s+/g, " ").toLowerCase()).filter(Boolean);
}

function hitsAmong(parts, query) {
  const terms = termsOf(query);
  const hits = parts.flatMap((part) => {
    part.said ??= $$("[data-said]", part.content).map((said) => said.textContent).join(" · ").replace(/\s+/g, " ");
    const lower = straight(part.said.toLowerCase());
    if (!terms.every((term) => lower.includes(term))) return [];
    const at = lower.indexOf(lower.includes(terms.join(" ")) ? terms.join(" ") : terms[0]);
    return [[part.dataset.part, part.said.slice(Math.max(0, at - 24), at + 90)]];
  });
  return Object.fromEntries(hits);
}

function markHits(root, query) {
  const escaped = termsOf(query).map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "\\s+").replaceAll("'", "['‘’]"));
  if (!escaped.length || $("mark", root)) return;
  const pattern = new RegExp(`(${escaped.sort((a, b) => b.length - a.length).join("|")})`, "i");
  for (const text of [root, ...$$("*", root)].flatMap((node) => [...node.childNodes])) {
    const pieces = text.data?.split(pattern) ?? [];
    if (pieces.length > 1) text.replaceWith(...pieces.map((piece, index) => (index % 2 ? element("mark", "", piece) : piece)));
  }
}
