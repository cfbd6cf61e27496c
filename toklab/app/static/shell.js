// The header, the footer, messages, and small helpers that Gradio's events call.
app.make = (tag, properties = {}, ...children) => {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
};
const { make } = app;

// A message stays at the foot of the window until it is closed, or its topic gets another or none.
const messages = new Map();
const tray = make("div", { className: "toklab tl-tray", role: "status" });
app.say = (topic, text, tone = "info") => {
  if (!tray.isConnected) document.body.append(tray);
  messages.get(topic)?.remove();
  if (!text) return;
  followScrolling();
  const close = make("button", { type: "button", ariaLabel: "Close this message", onclick: () => app.say(topic, "") }, "×");
  messages.set(topic, tray.appendChild(make("div", { className: `tl-note tl-${tone}` }, make("span", {}, text), close)));
};

// On the Hub the frame is as tall as its content, and the page around it scrolls.
let seenTo = Infinity; // how far down the frame the visitor can see
function placeTray() {
  tray.style.marginBottom = `${Math.max(0, innerHeight - seenTo)}px`;
}
function followScrolling() {
  window.parentIFrame?.getPageInfo(({ scrollTop, clientHeight, offsetTop }) => {
    seenTo = scrollTop + clientHeight - offsetTop;
    placeTray();
  });
}
addEventListener(app.gradio.frameReady, followScrolling);
addEventListener("resize", placeTray);

function applyTheme() {
  const chosen = app.recall("theme", "localStorage");
  if (chosen) document.body.classList.toggle("dark", chosen === "dark");
}

function switchTheme() {
  const dark = document.body.classList.toggle("dark");
  const asSystem = dark === matchMedia("(prefers-color-scheme: dark)").matches;
  app.store("theme", asSystem ? undefined : dark ? "dark" : "light", "localStorage");
}

app.header = (element, changed) => {
  const tabs = [...element.querySelectorAll("[role=tab]")];
  app.firstTab = app.tab = tabs[0].dataset.tab;
  app.selectTab = (name) => {
    const chosen = tabs.find((tab) => tab.dataset.tab === name) ?? tabs[0];
    for (const tab of tabs) {
      tab.ariaSelected = tab === chosen;
      tab.tabIndex = tab === chosen ? 0 : -1;
    }
    app.tab = chosen.dataset.tab;
    app.store("tab", app.tab);
    changed();
    app.wake();
    app.updateAddress();
    chosen.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  element.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.tab) app.selectTab(button.dataset.tab);
    else if (button?.dataset.do === "link") app.copyLink(button);
    else if (button?.dataset.do === "theme") switchTheme();
  });
  element.addEventListener("keydown", (event) => {
    const at = tabs.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    tabs.at(to).focus();
    app.selectTab(tabs.at(to).dataset.tab);
  });
  applyTheme();
  app.mounted("header");
};

// Restoring a page needs its header and its picker, which Gradio makes in its own time.
const parts = { header: Promise.withResolvers(), picker: Promise.withResolvers() };
app.mounted = (part) => parts[part].resolve();
app.allMounted = Promise.all(Object.values(parts).map(({ promise }) => promise));

async function clearData() {
  if (!(await app.send("clear_data"))) return;
  app.stopWritingAddress();
  app.forgetPage();
  history.replaceState(null, "", location.pathname + location.search);
  location.reload();
}

app.footer = (element) => {
  const place = element.querySelector(".tl-clear");
  const first = place.firstElementChild;
  const button = (text, onclick) => make("button", { type: "button", className: "tl-button", onclick }, text);
  first.onclick = () => {
    const keep = button("Keep them", () => (place.replaceChildren(first), first.focus()));
    place.replaceChildren("Your text, uploads, tokenizers and results:", button("Delete them", clearData), keep);
    keep.focus();
  };
};

// A pager is drawn afresh with each page, which would drop the focus.
function keepFocus(element, label) {
  const redrawn = new MutationObserver(() => {
    const buttons = [...element.querySelectorAll("[data-action=page]:enabled")];
    if (document.activeElement !== document.body && !document.activeElement.disabled) return;
    (buttons.find((button) => button.textContent === label) ?? buttons[0])?.focus({ preventScroll: true });
    redrawn.disconnect();
  });
  redrawn.observe(element, { childList: true, subtree: true, attributeFilter: ["disabled"] });
  setTimeout(() => redrawn.disconnect(), 10000);
}

app.actions = (element, trigger) =>
  element.addEventListener("click", ({ target }) => {
    const source = target.closest("[data-action]");
    if (!source) return;
    app.action = { ...source.dataset };
    if (app.action.action === "page") keepFocus(element, source.textContent);
    trigger("click", app.action);
  });

app.save = (path) => make("a", { href: app.address(path), download: "" }).click();

// `value` is one choice or a list of them.
app.reveal = (value, keys) => {
  const updates = keys.map((key) => ({ __type__: "update", visible: [value].flat().includes(key) }));
  return updates.length === 1 ? updates[0] : updates;
};
