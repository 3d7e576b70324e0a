// Follows a live run by changing only what the server changed. So the caret, a selection, an open
// menu and whatever a view has put into the page all stay as they are.

const sources = new WeakMap(); // For each node that came from the server, what the server sent.

function adopt(source) {
  const node = source.cloneNode();
  sources.set(node, source);
  for (const child of source.childNodes) node.appendChild(adopt(child));
  return node;
}

function patch(node, fresh) {
  const old = sources.get(node);
  if (old.isEqualNode(fresh)) return;
  sources.set(node, fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.data = fresh.data);
  for (const { name } of old.attributes) fresh.hasAttribute(name) || node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.getAttribute(name) === value || node.setAttribute(name, value);
  patchChildren(node, fresh);
}

function patchChildren(parent, fresh) {
  const kind = (node) => `${node.nodeName} ${node.dataset?.key ?? node.getAttribute?.("value") ?? ""}`;
  const unmatched = Map.groupBy(parent.childNodes, (node) => sources.has(node) && kind(sources.get(node)));
  const pairs = [...fresh.childNodes].map((source) => [unmatched.get(kind(source))?.shift(), source]);
  for (const node of [...unmatched.values()].flat()) node.remove();
  // A row that arrived in its sorted place would push the ones below it away.
  const appends = parent.hasAttribute("data-appends");
  let next = parent.firstChild;
  for (const [node, source] of pairs) {
    if (node) patch(node, source);
    if (appends) node ?? parent.append(adopt(source));
    else if (node === next) next = node.nextSibling;
    else parent.insertBefore(node ?? adopt(source), next);
  }
}
