// Pointing at a token, or stepping to it, describes it and lights its characters in every row.
const TOKEN = ".tl-boundaries-row > span";
let tip, current, hint, lit = [];

function clear() {
  if (!current) return;
  if (!current.title) current.title = hint;
  for (const span of lit) span.classList.remove("tl-lit");
  CSS.highlights?.delete("tl-same");
  [current, lit, tip.hidden] = [null, [], true];
}

function overlapping(row, start, end) {
  const spans = row.getElementsByTagName("span"), found = [];
  let low = 0, high = spans.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (+spans[middle].dataset.e <= start) low = middle + 1;
    else high = middle;
  }
  for (; low < spans.length && +spans[low].dataset.s < end; low++) found.push(spans[low]);
  return found;
}

// Positions count code points, and a control character's label stands for one.
function rangesIn(span, start, end) {
  const ranges = [], walker = document.createTreeWalker(span, NodeFilter.SHOW_TEXT);
  let at = +span.dataset.s;
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const characters = node.parentNode.matches(".tl-control") ? [node.data] : [...node.data];
    const offset = (place) => characters.slice(0, Math.max(place - at, 0)).join("").length;
    const range = new Range();
    range.setStart(node, offset(start));
    range.setEnd(node, offset(end));
    ranges.push(range);
    at += characters.length;
  }
  return ranges;
}

function describe(span) {
  tip ??= Object.assign(document.createElement("div"), { className: "toklab tl-boundaries-tip", role: "tooltip", ariaLive: "polite" });
  const cell = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
  const lines = hint.split("\n").map((line) => line.match(/^id (\d+) \| (\w+) \| bytes (.*?) \| (.*)$/) ?? line);
  const heads = Array.isArray(lines[0]) ? ["token", "id", "bytes", "kind"] : [];
  tip.replaceChildren(...heads.map((head) => cell("small", head)), ...lines.flatMap((line) =>
    Array.isArray(line) ? [4, 1, 3, 2].map((part) => cell("bdi", line[part])) : cell("p", line)));
  if (!tip.isConnected) document.documentElement.append(tip); // the body may be styled by what it holds
  tip.hidden = false;
  place(span);
}

function place(span) {
  const box = span.getClientRects()[0] ?? span.getBoundingClientRect();
  tip.style.left = "0";
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = `${Math.max(8, Math.min(box.left + box.width / 2 - width / 2, innerWidth - width - 8))}px`;
  tip.style.top = `${box.top > height + 16 ? box.top - height - 8 : box.bottom + 8}px`;
}

function point(span) {
  if (span === current) return;
  clear();
  if (!span) return;
  [current, hint] = [span, span.title];
  span.removeAttribute("title");
  const start = +span.dataset.s, end = +span.dataset.e;
  const rows = span.closest(".tl-boundaries").querySelectorAll(".tl-boundaries-row");
  lit = [span, ...[...rows].flatMap((row) => overlapping(row, start, end))];
  for (const other of lit) {
    other.classList.add("tl-lit");
    const row = other.parentNode, top = other.getBoundingClientRect().top - row.getBoundingClientRect().top;
    if (row !== span.parentNode && (top < 0 || top > row.clientHeight - 20)) row.scrollTop += top - row.clientHeight / 2;
  }
  const written = lit.filter((other) => other.parentNode.matches(".tl-text"));
  CSS.highlights?.set("tl-same", new Highlight(...written.flatMap((other) => rangesIn(other, start, end))));
  describe(span);
}

document.addEventListener("pointerover", ({ target }) => point(target.closest?.(TOKEN) ?? null));
// This runs before the host's own listener, which reads the row's data.
document.addEventListener("click", ({ target }) => {
  const row = target.closest?.(".tl-boundaries-row");
  if (row) row.dataset.position = target.closest(TOKEN)?.dataset.s ?? "";
}, true);
document.addEventListener("focusout", ({ target }) => target.contains?.(current) && clear());
document.addEventListener("input", clear);
document.addEventListener("scroll", () => current && place(current), { capture: true, passive: true });
document.addEventListener("keydown", (event) => {
  const row = event.target;
  if (event.key === "Escape") clear();
  if (!row.matches?.(".tl-boundaries-row")) return;
  if (event.key === "Enter" && row.contains(current)) current.click();
  const spans = [...row.getElementsByTagName("span")], at = spans.indexOf(current), last = spans.length - 1;
  const next = spans[{ ArrowRight: at + 1, ArrowLeft: at < 0 ? last : at - 1, Home: 0, End: last }[event.key]];
  if (!next) return;
  event.preventDefault();
  next.scrollIntoView({ block: "nearest" });
  point(next);
});
