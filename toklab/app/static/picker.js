// The tokenizer picker: a searchable list that also takes ids and uploads. `chips.js` draws the picked.
const make = (...parts) => app.make(...parts);
const GGUF_HEADER_BYTES = 64e6;

const SKELETON = `
<ul class="tl-picked" aria-label="Chosen tokenizers"></ul>
<button type="button" class="tl-add" aria-haspopup="dialog" aria-expanded="false">Add tokenizer</button>
<div class="tl-popover" role="dialog" aria-label="Add a tokenizer" hidden>
  <input type="text" role="combobox" aria-label="Search tokenizers" aria-expanded="true"
    aria-controls="tl-options" autocomplete="off" autocapitalize="off" spellcheck="false">
  <div id="tl-options" role="listbox" aria-label="Tokenizers" aria-multiselectable="true" tabindex="-1"></div>
  <div class="tl-upload">
    <button type="button" class="tl-button">Upload…</button>
    <span></span>
    <input type="file" aria-label="Tokenizer files" multiple hidden>
  </div>
</div>
<div class="tl-said" role="status"></div>
<form class="tl-ranks" aria-label="The pattern of a rank file" hidden>
  <p><b></b> is a rank file, which holds neither its pattern nor its special tokens.</p>
  <label>Pattern <input type="text" name="pattern" required autocomplete="off"
    placeholder="gpt2, cl100k, o200k, llama3, qwen, fish, or a regex"></label>
  <label>Special tokens <input type="text" name="special" autocomplete="off"
    placeholder="&lt;|end|&gt; &lt;|code:{i}|&gt;*1024"></label>
  <button class="tl-button">Load</button>
  <button type="reset" class="tl-button">Discard the file</button>
  <div class="tl-note tl-error" role="alert" hidden></div>
</form>`;

// A GGUF file holds its tokenizer near its start, so its weights need not travel.
function tokenizerPart(file) {
  const most = Math.min(GGUF_HEADER_BYTES, app.settings.uploadBytes ?? Infinity);
  return /\.gguf$/i.test(file.name) ? new File([file.slice(0, most)], file.name) : file;
}

const namesOf = (entry) => [entry.source, entry.name, ...(entry.aliases ?? [])].filter(Boolean);
const fileNames = (references) => references.map((reference) => reference.split("/")[1]).join(", ");

// One of the visitor's own is never the catalogue's, whatever it is called.
app.entryFor = (source) =>
  app.picks.isOwn(source) ? undefined : app.settings.catalogue.find((entry) => namesOf(entry).includes(source));

// The list for what has been typed. An entry's `pick` is what choosing it adds or removes.
function matching(typed) {
  const { picked, label } = app.picks;
  const own = app.workspace.own.map((source) => ({ source, group: "Yours", own: true }));
  const borrowed = picked.filter((source) => !app.picks.isOwn(source));
  const entries = [...own, ...app.settings.catalogue].map((entry) => (
    { ...entry, pick: namesOf(entry).find((name) => borrowed.includes(name)) ?? entry.source }
  ));
  const words = typed.toLowerCase().split(/\s+/);
  const text = (entry) => [entry.group, label(entry.pick), ...namesOf(entry)].join(" ").toLowerCase();
  const found = entries.filter((entry) => words.every((word) => text(entry).includes(word)));
  if (!typed) return found;
  // A whole name or id is meant as typed, even where it is the start of another.
  const exact = found.find((entry) => namesOf(entry).includes(typed));
  if (exact) {
    const pick = picked.includes(exact.pick) ? exact.pick : typed;
    return [{ ...exact, pick, group: "Exact match" }, ...found.filter((entry) => entry !== exact)];
  }
  const asTyped = { source: typed, pick: typed, group: "Load as typed" };
  return typed.includes("/") ? [asTyped, ...found] : [...found, asTyped];
}

app.picker = (element, settings) => {
  app.settings = settings;
  const { picks } = app;
  const root = element.firstElementChild;
  root.innerHTML = SKELETON;
  const [chips, add, popover, said, ranks] = root.children;
  const [search, options, uploader] = popover.children;
  const [upload, hint, chooser] = uploader.children;
  let active = 0;
  let rankFiles = [];
  search.placeholder = settings.paths ? "A name, Hub id, address or path" : "A name, Hub id or address";
  hint.textContent = `A tokenizer's files (${settings.suffixes.join(", ")}), or a zip`;

  const say = (text, tone = "plain") =>
    said.replaceChildren(...(text ? [make("div", { className: `tl-note tl-${tone}` }, text)] : []));

  app.drawPicker = () => {
    app.drawChips(chips, add, say);
    if (!popover.hidden) drawOptions();
  };

  function drawOptions() {
    let count = 0;
    const option = ({ source, pick, name, gated, own }) => {
      const node = make("div", { role: "option", id: `tl-option-${count++}` }, app.nameOf(own ? picks.label(source) : source));
      node.ariaSelected = picks.picked.includes(pick);
      node.dataset.source = pick;
      node.append(make("small", {}, [name !== source && name, gated && "gated"].filter(Boolean).join(" · ")));
      if (own) node.append(make("small", { className: "tl-delete", title: "Delete it from the server (Shift+Delete)" }, "Delete"));
      return node;
    };
    const groups = Map.groupBy(matching(search.value.trim()), (entry) => entry.group);
    options.replaceChildren(...[...groups].map(([group, entries]) =>
      make("div", { role: "group", ariaLabel: group },
        make("div", { className: "tl-family", ariaHidden: true }, group), ...entries.map(option))));
    activate(Math.min(active, count - 1), false);
  }

  function activate(index, scroll = true) {
    const all = options.querySelectorAll("[role=option]");
    active = (index + all.length) % all.length || 0;
    all.forEach((option, n) => option.classList.toggle("tl-active", n === active));
    search.setAttribute("aria-activedescendant", `tl-option-${active}`);
    if (scroll) all[active]?.scrollIntoView({ block: "nearest" });
  }

  function toggle(chosen) {
    const [label, source] = app.workspace.own.includes(chosen) ? [undefined, chosen] : picks.parse(chosen);
    const typed = search.value.trim();
    say("");
    if (picks.picked.includes(source)) {
      if (typed && !label) say(`${picks.label(source)} is chosen already.`);
      if (!typed) picks.set(picks.picked.filter((other) => other !== source));
    } else if (picks.picked.length >= settings.most) {
      say(`Up to ${settings.most} tokenizers fit side by side. Remove one to add ${source}.`, "warning");
      return open(false);
    } else picks.set([...picks.picked, source]);
    if (label && !picks.objection(source, label)) picks.rename(source, label);
    else if (label) say(picks.objection(source, label), "warning");
    if (typed) open(false);
  }

  // Deleting takes two presses, as it cannot be undone.
  function askToDelete(option) {
    const button = option.querySelector(".tl-delete");
    if (button?.textContent === "Delete") button.textContent = "Delete for good?";
    else if (button) app.workspace.deleteTokenizer(option.dataset.source);
  }

  function open(shown, refocus = true) {
    popover.hidden = !shown;
    add.ariaExpanded = shown;
    if (!shown) return refocus && add.focus();
    [search.value, active] = ["", 0];
    const room = root.clientWidth - popover.offsetWidth;
    popover.style.left = `${Math.max(0, Math.min(add.offsetLeft, room))}px`;
    popover.style.top = `${add.offsetTop + add.offsetHeight + 6}px`;
    drawOptions();
    search.focus();
  }

  async function uploadAndLoad(files) {
    open(false);
    const references = [];
    try {
      for (const file of files) {
        const progress = (share) => say(`Uploading ${file.name}… ${Math.floor(share * 100)}%`, "loading");
        references.push(await app.upload(tokenizerPart(file), "tokenizer", progress));
      }
    } catch (error) {
      app.workspace.refresh({ deleteFiles: references });
      return say(error.message, "error");
    }
    load({ files: references });
  }

  // After a reload the same request is sent again, and finds the load that it had started.
  async function load(event, id = app.randomId()) {
    say(`Loading ${fileNames(event.files)}…`, "loading");
    app.store("upload", [event, id]);
    const { error, notices = [], asksForPattern } = (await app.send("load_upload", { event, id })) ?? {};
    app.store("upload", undefined);
    if (asksForPattern) return askForPattern(event.files, event.pattern && error);
    if (event.pattern) stopAsking();
    say(error ?? notices.join("\n"), error ? "error" : "warning");
  }

  // The question stays until it is answered or the file is discarded, also after a reload.
  function askForPattern(files, error = "") {
    rankFiles = files;
    app.store("ranks", files);
    say("");
    ranks.hidden = false;
    ranks.querySelector("b").textContent = fileNames(files);
    Object.assign(ranks.querySelector("[role=alert]"), { textContent: error, hidden: !error });
    ranks.elements.pattern.focus();
  }

  function stopAsking() {
    if (ranks.contains(document.activeElement)) add.focus();
    ranks.hidden = true;
    app.store("ranks", undefined);
  }

  app.resumeUpload = () => {
    if (app.recall("ranks")) askForPattern(app.recall("ranks"));
    if (app.recall("upload")) load(...app.recall("upload"));
  };

  chooser.addEventListener("change", () => {
    if (chooser.files.length) uploadAndLoad([...chooser.files]);
    chooser.value = "";
  });
  ranks.addEventListener("submit", (event) => {
    event.preventDefault();
    load({ files: rankFiles, ...Object.fromEntries(new FormData(ranks)) });
  });
  ranks.addEventListener("reset", () => {
    app.workspace.refresh({ deleteFiles: rankFiles });
    stopAsking();
  });
  upload.addEventListener("click", () => chooser.click());
  add.addEventListener("click", () => open(popover.hidden));
  options.addEventListener("mousedown", (event) => event.preventDefault());
  options.addEventListener("click", ({ target }) => {
    const option = target.closest("[role=option]");
    if (!option) return;
    active = Number(option.id.split("-").pop());
    if (target.matches(".tl-delete")) askToDelete(option);
    else toggle(option.dataset.source);
  });
  search.addEventListener("input", () => {
    [active, options.scrollTop] = [0, 0];
    drawOptions();
  });
  search.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const current = options.querySelector(".tl-active");
    if (step) activate(active + step);
    else if (event.key === "Enter" && current) toggle(current.dataset.source);
    else if (event.key === "Delete" && event.shiftKey && current) askToDelete(current);
    else return;
    event.preventDefault();
  });
  popover.addEventListener("keydown", ({ key }) => key === "Escape" && open(false));
  for (const kind of ["pointerdown", "focusin"]) {
    document.addEventListener(kind, ({ target }) => {
      if (!popover.hidden && !popover.contains(target) && target !== add) open(false, false);
    });
  }
  app.mounted("picker");
};
