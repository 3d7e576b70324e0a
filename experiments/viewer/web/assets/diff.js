// A text with the words that it lost struck out, and those that it gained marked.

const MOST_PAIRS = 16e6; // Of words to compare. Beyond that, all between the like ends is marked.

function marked(before, after) {
  let [old, now] = [before, after].map((text) => text.match(/\w+|\s+|./gsu) ?? []);
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const [start, end] = [now.slice(0, head), now.slice(now.length - tail)].map((words) => words.join(""));
  [old, now] = [old, now].map((words) => words.slice(head, words.length - tail).join("").match(/\S+\s*|\s+/g) ?? []);
  const parts = [start];
  let [i, j] = [0, 0];
  for (const [x, y] of [...commonWords(old, now), [old.length, now.length]]) {
    if (x > i) parts.push(element("del", "", old.slice(i, x).join("")));
    if (y > j) parts.push(element("ins", "", now.slice(j, y).join("")));
    if (typeof parts.at(-1) !== "string") parts.push("");
    parts[parts.length - 1] += now[y] ?? end;
    [i, j] = [x + 1, y + 1];
  }
  return parts;
}

// The places, in both, of their longest common subsequence.
function* commonWords(a, b) {
  if (a.length * b.length > MOST_PAIRS) return;
  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) longest[i][j] = a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
  }
  for (let [i, j] = [0, 0]; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) yield [i++, j++];
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
}
