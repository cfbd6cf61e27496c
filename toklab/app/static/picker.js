// The tokenizer picker: the chosen names, and a searchable list that also takes ids and uploads.
const app = (window.toklabApp ??= {});

const SKELETON = `
<ul class="tl-picked" aria-label="Chosen tokenizers"></ul>
<button type="button" class="tl-add" aria-haspopup="dialog" aria-expanded="false">Add tokenizer</button>
<div class="tl-popover" role="dialog" aria-label="Add a tokenizer" hidden>
  <input type="text" role="combobox" aria-label="Search tokenizers" aria-expanded="true"
    aria-controls="tl-options" autocomplete="off" autocapitalize="off" spellcheck="false">
  <div id="tl-options" role="listbox" aria-label="Tokenizers" aria-multiselectable="true" tabindex="-1"></div>
  <form class="tl-ranks" hidden>
    <p>A rank file holds neither its pattern nor its special tokens.</p>
    <label>Pattern <input type="text" name="pattern" required autocomplete="off"
      placeholder="gpt2, cl100k, o200k, llama3, qwen, fish, or a regex"></label>
    <label>Special tokens <input type="text" name="special" autocomplete="off"
      placeholder="&lt;|end|&gt; &lt;|code:{i}|&gt;*1024"></label>
    <div class="tl-note tl-error" role="alert" hidden></div>
    <button class="tl-button">Load</button>
  </form>
  <div class="tl-upload">
    <button type="button" class="tl-button">Upload…</button>
    <span>.json, .model, .tiktoken, .vocab or a zip</span>
    <input type="file" aria-label="Tokenizer files" multiple hidden>
  </div>
</div>
<div class="tl-said" role="status"></div>`;

function make(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function nameOf(name) {
  const cut = name.includes(" ") ? 0 : name.replace(/\/$/, "").lastIndexOf("/") + 1;
  return make("span", {}, make("span", { class: "tl-owner" }, name.slice(0, cut)), name.slice(cut));
}

app.picker = (element, props, watch, upload, trigger) => {
  const { catalogue, opening, most, paths, uploadBytes, colours } = props.settings;
  const root = element.firstElementChild;
  root.innerHTML = SKELETON;
  const [list, add, popover, said] = root.children;
  const [search, options, ranks, uploader] = popover.children;
  const chooser = uploader.querySelector("input");
  let picked = [], own = [], active = 0, waitingFiles = [];
  search.placeholder = paths ? "Search, or type a Hub id or a path" : "Search, or type any Hub id";

  // A visitor's own tokenizers go with the page, so the browser asks before it goes.
  window.addEventListener("beforeunload", (event) => own.length && event.preventDefault());

  const say = (text, tone = "plain") =>
    said.replaceChildren(...(text ? [make("div", { class: `tl-note tl-${tone}` }, text)] : []));

  function pick(names) {
    picked = names;
    app.choice = { picked, own };
    trigger("input");
    draw();
  }

  function draw() {
    list.replaceChildren(...picked.map((name, n) => make(
      "li", { title: name, style: `--tl-dot: ${colours[n]}` }, nameOf(name),
      make("button", { type: "button", "aria-label": `Remove ${name}`, "data-name": name }, "×"),
    )));
    // A link to someone's own tokenizer would open for nobody.
    app.remember({ key: "t", usual: opening }, picked.filter((name) => !own.includes(name)));
    if (!popover.hidden) drawOptions();
  }

  function drawOptions() {
    const typed = search.value.trim().replace(/^https:\/\/(huggingface|hf)\.co\/([^/]+\/[^/?#]+).*/, "$2");
    const words = typed.toLowerCase().split(/\s+/);
    const groups = Object.entries({ Yours: own, ...catalogue })
      .map(([family, names]) => [family, names.filter((name) =>
        words.every((word) => `${family} ${name}`.toLowerCase().includes(word)))])
      .filter(([, names]) => names.length);
    const exact = groups.some(([, names]) => names.includes(typed));
    // A whole id is meant as typed, even where it is the start of a listed one.
    const whole = typed.includes("/") || (exact && typed.includes(":"));
    if (typed && (!exact || whole)) groups[whole ? "unshift" : "push"](["Load as typed", [typed]]);
    let count = 0;
    const seen = new Set();
    const option = (name) => make("div", {
      role: "option", id: `tl-option-${count++}`, "data-name": name, "aria-selected": picked.includes(name),
    }, nameOf(name));
    options.replaceChildren(...groups.flatMap(([family, names]) => {
      const fresh = names.filter((name) => !seen.has(name) && seen.add(name));
      return fresh.length ? make("div", { role: "group", "aria-label": family },
        make("div", { class: "tl-family", "aria-hidden": true }, family), ...fresh.map(option)) : [];
    }));
    activate(Math.min(active, count - 1), false);
  }

  function activate(index, scroll = true) {
    const all = options.querySelectorAll("[role=option]");
    active = (index + all.length) % all.length || 0;
    all.forEach((option, n) => option.classList.toggle("tl-active", n === active));
    search.setAttribute("aria-activedescendant", `tl-option-${active}`);
    if (scroll) all[active]?.scrollIntoView({ block: "nearest" });
  }

  function toggle(name) {
    const typed = search.value.trim();
    say("");
    if (picked.includes(name)) {
      if (!typed) pick(picked.filter((other) => other !== name));
    } else if (picked.length >= most) {
      say(`Up to ${most} tokenizers fit side by side. Remove one to add ${name}.`, "warning");
      return open(false);
    } else pick([...picked, name]);
    if (typed) open(false);
  }

  function open(shown, refocus = true) {
    popover.hidden = !shown;
    add.setAttribute("aria-expanded", shown);
    if (!shown) return refocus && add.focus();
    [search.value, active, ranks.hidden, options.hidden] = ["", 0, true, false];
    const room = root.clientWidth - popover.offsetWidth;
    popover.style.left = `${Math.max(0, Math.min(add.offsetLeft, room))}px`;
    popover.style.top = `${add.offsetTop + add.offsetHeight + 6}px`;
    drawOptions();
    search.focus();
  }

  async function send(files, extras = {}) {
    open(false);
    if (uploadBytes && files.reduce((sum, file) => sum + file.size, 0) > uploadBytes) {
      return say(`This server takes uploads of up to ${uploadBytes / 1e6} MB.`, "error");
    }
    say(`Loading ${files.map((file) => file.name).join(", ")}…`);
    try {
      const stored = [];
      for (const file of files) stored.push((await upload(file)).path);
      trigger("upload", { files: stored, ...extras });
    } catch (error) {
      say(`The upload failed: ${error.message}`, "error");
    }
  }

  function askForPattern(error = "") {
    open(true);
    say("");
    [ranks.hidden, options.hidden] = [false, true];
    Object.assign(ranks.querySelector("[role=alert]"), { textContent: error, hidden: !error });
    ranks.elements.pattern.focus();
  }

  chooser.addEventListener("change", () => {
    const files = [...chooser.files];
    chooser.value = "";
    waitingFiles = files.some((file) => file.name.endsWith(".tiktoken")) ? files : [];
    if (waitingFiles.length) askForPattern();
    else if (files.length) send(files);
  });
  ranks.addEventListener("submit", (event) => {
    event.preventDefault();
    send(waitingFiles, Object.fromEntries(new FormData(ranks)));
  });
  uploader.firstElementChild.addEventListener("click", () => chooser.click());
  add.addEventListener("click", () => open(popover.hidden));
  list.addEventListener("click", ({ target }) => {
    const at = picked.indexOf(target.dataset.name);
    if (at < 0) return;
    say("");
    pick(picked.toSpliced(at, 1));
    (list.querySelectorAll("button")[at] ?? add).focus();
  });
  options.addEventListener("mousedown", (event) => event.preventDefault());
  options.addEventListener("click", ({ target }) => {
    const option = target.closest("[role=option]");
    if (!option) return;
    active = Number(option.id.split("-").pop());
    toggle(option.dataset.name);
  });
  search.addEventListener("input", () => {
    [active, options.scrollTop] = [0, 0];
    drawOptions();
  });
  search.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const current = options.querySelector(".tl-active");
    if (step) activate(active + step);
    else if (event.key === "Enter" && current) toggle(current.dataset.name);
    else return;
    event.preventDefault();
  });
  popover.addEventListener("keydown", ({ key }) => key === "Escape" && open(false));
  for (const kind of ["pointerdown", "focusin"]) {
    document.addEventListener(kind, ({ target }) => {
      if (!popover.hidden && !popover.contains(target) && target !== add) open(false, false);
    });
  }

  // What the visitor has just made joins the picked ones, in the last place if all are taken.
  watch("value", () => {
    const { fresh, error, notices } = props.value;
    own = [...props.value.own];
    if (notices) say(error ?? notices.join("\n"), error ? "error" : "warning");
    if (error && waitingFiles.length) askForPattern(error);
    const others = picked.filter((name) => !fresh.includes(name)), room = most - fresh.length;
    if (others.length > room) say(`${fresh.join(", ")} took the place of ${others.slice(room).join(", ")}.`);
    pick([...others.slice(0, room), ...fresh]);
  });
  pick([...new Set((app.arrived("t") ?? opening).filter(Boolean))].slice(0, most));
};
