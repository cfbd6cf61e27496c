// The header, the URL, and the glue that Gradio's events call.
const app = (window.toklabApp ??= {});
const LONGEST_LINK = 16000;

// State lives after the #, so a visitor's text reaches no server log. A query is read too.
const arrived = new URLSearchParams(location.hash.slice(1) || location.search);
const state = new URLSearchParams(location.hash.slice(1));
let writing;

app.arrived = (key) => (arrived.has(key) ? arrived.getAll(key) : null);

app.remember = ({ key, usual }, value) => {
  state.delete(key);
  if (JSON.stringify(value ?? "") !== JSON.stringify(usual ?? "")) {
    const values = Array.isArray(value) ? (value.length ? value : [""]) : [value ?? ""];
    for (const item of values) state.append(key, item);
  }
  clearTimeout(writing);
  writing = setTimeout(writeUrl, 200);
  return [];
};

app.recall = ({ key, usual, choices }) => {
  const values = app.arrived(key)?.filter((value) => !choices || choices.includes(value));
  if (!values?.length) return { __type__: "update" };
  if (typeof usual === "boolean") return values[0] !== "false";
  return Array.isArray(usual) ? [values.filter(Boolean)] : values[0];
};

function writeUrl() {
  const kept = new URLSearchParams(state);
  const whole = kept.toString().length <= LONGEST_LINK;
  if (!whole) for (const key of ["text", "messages", "tools", "variables"]) kept.delete(key);
  const url = new URL(location.href);
  url.hash = kept.toString().replaceAll("%2F", "/").replaceAll("%3A", ":");
  history.replaceState(history.state, "", url.href);
  if (parent !== window) parent.postMessage({ hash: url.hash }, "https://huggingface.co");
  return whole;
}

// Another link was pasted over this one.
addEventListener("hashchange", () => location.reload());

async function copyLink(button) {
  const whole = writeUrl();
  try {
    await navigator.clipboard.writeText(location.href);
    button.textContent = whole ? "Copied" : "Copied, text too long";
  } catch {
    button.textContent = "Copy the address bar";
  }
  setTimeout(() => (button.textContent = "Copy link"), 2000);
}

app.header = (element, changed) => {
  const tabs = [...element.querySelectorAll("[role=tab]")];
  const mark = (name) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab.dataset.tab === name);
      tab.tabIndex = tab.dataset.tab === name ? 0 : -1;
    }
  };
  const select = (tab) => {
    mark(tab.dataset.tab);
    app.tab = tab.dataset.tab;
    changed();
    app.remember({ key: "tab", usual: tabs[0].dataset.tab }, tab.dataset.tab);
    tab.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  element.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.tab) select(button);
    else if (button?.dataset.do === "link") copyLink(button);
    else if (button?.dataset.do === "theme") document.body.classList.toggle("dark");
  });
  element.addEventListener("keydown", (event) => {
    const at = tabs.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    tabs.at(to).focus();
    select(tabs.at(to));
  });
  select(tabs.find((tab) => tab.dataset.tab === app.arrived("tab")?.[0]) ?? tabs[0]);
};

// Only the visible tab learns of the picker's state, so only it computes.
app.relay = (names, ...relays) => [
  { __type__: "update", selected: app.tab ?? names[0] },
  ...names.map((name, n) => (name === app.tab && app.choice ? JSON.stringify(app.choice) : relays[n])),
];

app.offer = (relayed, value) => {
  const { picked = [], own = [] } = JSON.parse(relayed || "{}");
  const names = [...new Set([...picked, ...own])];
  const kept = [value ?? []].flat().filter((name) => names.includes(name));
  return {
    __type__: "update",
    choices: names.map((name) => [name, name]),
    value: Array.isArray(value) ? kept : (kept[0] ?? names[0] ?? null),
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
    trigger(app.action.action === "retry" ? "retry" : "click", app.action);
  });

app.save = (address) => {
  if (address) {
    const link = document.createElement("a");
    link.href = new URL(address, document.baseURI);
    link.download = "";
    link.click();
  }
  return "";
};

app.reveal = (chosen, ...names) =>
  names.map((name) => ({ __type__: "update", visible: name === chosen }));
