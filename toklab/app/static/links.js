// The address holds the view after its #, which a browser sends to no server. A query is read too.
const LONGEST_PLAIN = 2000;
const LONGEST_LINK = 16000;
const HUB = "https://huggingface.co";
const REMEMBERED_ENTRIES = 5;
let writing;
let started = false;
let ownHash;

const isOurs = (key) => !key.startsWith("__"); // the others are Gradio's and the Hub's
const given = () => new URLSearchParams([...new URLSearchParams(location.hash.slice(1) || location.search)].filter(([key]) => isOurs(key)));
const piped = (bytes, stream) => new Response(new Blob([bytes]).stream().pipeThrough(stream));
const readable = (params) => params.toString().replaceAll("%2F", "/").replaceAll("%3A", ":");

async function compressed(text) {
  const bytes = new Uint8Array(await piped(text, new CompressionStream("deflate-raw")).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function expanded(packed) {
  const binary = atob(packed.slice(0, LONGEST_LINK).replaceAll("-", "+").replaceAll("_", "/"));
  return piped(Uint8Array.from(binary, (c) => c.charCodeAt(0)), new DecompressionStream("deflate-raw")).text();
}

const changed = (input) => !app.same(input.value, input.usual);
const size = (input) => JSON.stringify(input.value).length;

// Gradio takes a hidden part of a tab off the page. A control that is only folded away stays in use.
const inUse = ({ element }) => document.getElementById(element) !== null;

// What the current tab shows and no link can hold.
function unlinkable() {
  const own = app.picks.picked.filter(app.picks.isOwn).map((source) => `the tokenizer “${app.picks.label(source)}”`);
  const others = [...app.inputs.values()].filter((input) =>
    input.tab === app.tab && !input.link && input.label && changed(input) && inUse(input));
  return [...own, ...others.map(({ label }) => `“${label}”`)];
}

// The inputs that go in the link. A choice of tokenizers goes without the visitor's own.
function linkable(leftOut) {
  // A link has fewer chips if some are own, so it cannot leave a choice to its place among them.
  const shifts = (input) => input.choice && input.tab === app.tab && app.picks.picked.some(app.picks.isOwn);
  return [...app.inputs.values()].filter((input) => input.link && (changed(input) || shifts(input))).flatMap((input) => {
    const own = input.choice ? [input.value].flat().filter(app.picks.isOwn) : [];
    if (!own.length) return [input];
    if (input.tab === app.tab && inUse(input)) leftOut.push(`${own.map(app.picks.label).join(", ")} in “${input.label}”`);
    return Array.isArray(input.value) ? [{ ...input, value: input.value.filter((each) => !own.includes(each)) }] : [];
  });
}

async function hashOf(inputs, leftOut) {
  const params = new URLSearchParams();
  const add = (key, value) => {
    const items = Array.isArray(value) ? value : [value ?? ""];
    for (const item of items.length ? items : [""]) params.append(key, item);
  };
  if (app.tab !== app.firstTab) add("tab", app.tab);
  if (!app.same(app.picks.forLink(), app.settings.opening)) add("t", app.picks.forLink());
  for (const { link, value } of inputs) add(link, value);
  for (const what of new Set(leftOut)) add("without", what);
  const plain = readable(params);
  return plain.length <= LONGEST_PLAIN ? plain : `z=${await compressed(JSON.stringify([...params]))}`;
}

// While the link is too long, its longest text goes.
async function currentLink() {
  const leftOut = unlinkable();
  const inputs = linkable(leftOut);
  for (;;) {
    const hash = await hashOf(inputs, leftOut);
    if (hash.length <= LONGEST_LINK || !inputs.length) return { hash, leftOut: [...new Set(leftOut)] };
    const longest = inputs.reduce((a, b) => (size(b) > size(a) ? b : a));
    inputs.splice(inputs.indexOf(longest), 1);
    if (longest.tab === app.tab) leftOut.push(`“${longest.label}”, which is too long`);
  }
}

const embedder = () => (parent === window ? "" : (location.ancestorOrigins?.[0] ?? URL.parse?.(document.referrer)?.origin));

async function writeAddress() {
  const { hash, leftOut } = await currentLink();
  const url = new URL(location.href);
  url.hash = hash;
  for (const key of [...url.searchParams.keys()]) if (isOurs(key)) url.searchParams.delete(key);
  // Back, or a pasted link, changes the address a moment before the page hears of it.
  if (started && location.hash === ownHash) {
    history.replaceState({ entry }, "", url.href);
    ownHash = location.hash;
    app.store("address", String(given()));
  }
  if (embedder() === HUB) parent.postMessage({ hash: url.hash }, HUB);
  return { hash: url.hash, leftOut };
}

app.updateAddress = () => {
  clearTimeout(writing);
  if (started) writing = setTimeout(writeAddress, 250);
};

// On a slow line the old page lives on for a while, but the reload has taken its address already.
addEventListener("beforeunload", () => clearTimeout(writing));

app.stopWritingAddress = () => {
  started = false;
  clearTimeout(writing);
};

// The stored work belongs to one entry of the tab's history. When the page opens at another, that
// work is put aside, and comes back with Back or Forward. Returns whether this entry has work.
let entry;
function enter() {
  const last = app.recall("entry");
  const sameAddress = app.recall("address") === String(given());
  entry = history.state?.entry ?? (sameAddress && last ? last : app.randomId());
  history.replaceState({ entry }, "");
  app.store("address", String(given()));
  app.store("entry", entry);
  if (!last || entry === last) return entry === last;

  const keys = Object.keys(sessionStorage).map((key) => key.match(/^toklab\/(input\/.*|picks|tab)$/s)?.[1]).filter(Boolean);
  const { [entry]: mine, ...others } = app.recall("entries") ?? {};
  const aside = [...Object.entries(others), [last, keys.map((key) => [key, app.recall(key)])]].slice(-REMEMBERED_ENTRIES);
  while (!app.store("entries", Object.fromEntries(aside)) && aside.length) aside.shift(); // storage is full
  if (!mine) return false;
  for (const key of keys) app.store(key, undefined);
  for (const [key, value] of mine) app.store(key, value);
  return true;
}

// The link that opened this page; null if there is none, or if the page has been here before.
app.openedLink = async () => {
  const known = enter();
  started = true;
  ownHash = location.hash;
  let link = given();
  if (known || !link.size) return null;
  try {
    if (link.has("z")) link = new URLSearchParams(JSON.parse(await expanded(link.get("z"))));
  } catch {
    app.say("link", "This link is damaged, perhaps cut short. Ask for it again.", "error");
    return null;
  }
  const missing = link.getAll("without").join("; ").slice(0, 400);
  if (missing) app.say("link", `You do not see quite what the sender saw. This link leaves out ${missing}.`, "warning");
  return link;
};

// A link has no query, where the Hub puts a private Space's access token. Without that token, the
// frame's own address opens nothing, so the link is to the Space's page.
function linkTo(hash) {
  const space = window.gradio_config.space_id;
  return (app.sign && space && embedder() ? `${embedder()}/spaces/${space}` : location.origin + location.pathname) + hash;
}

app.copyLink = async (button) => {
  const { hash, leftOut } = await writeAddress();
  app.say("link", leftOut.length ? `The link leaves out ${leftOut.join("; ")}. Whoever opens it is told so.` : "", "warning");
  try {
    await navigator.clipboard.writeText(linkTo(hash));
    button.textContent = leftOut.length ? "Copied in part" : "Copied";
    setTimeout(() => (button.textContent = "Copy link"), 2500);
  } catch {
    const box = app.make("input", { value: linkTo(hash), readOnly: true });
    app.say("copy", app.make("label", {}, "This browser lets the page copy nothing. Here is the link:", box));
    box.focus({ preventScroll: true });
    box.select();
  }
};

// Another link was pasted over this one, or the visitor went back to one.
addEventListener("hashchange", () => {
  app.stopWritingAddress();
  location.reload();
});
