// The picked tokenizers, and what the server holds for this visitor.
const POLL = 400;

app.picks = {
  picked: [], // sources: Hub ids, paths, or the names of the visitor's own tokenizers
  labels: {}, // for the sources that have been renamed
  colours: {},
  own: [], // all that this page has known as the visitor's own, even if the server has lost them

  label: (source) => (Object.hasOwn(app.picks.labels, source) ? app.picks.labels[source] : source),
  isOwn: (source) => app.picks.own.includes(source),
  parse: (text) => text.match(/^(?:([^=?/\\]+)=)?(.+)$/s).slice(1), // "NAME=SOURCE", or only a source

  forServer() {
    const { picked, labels, colours, own } = this;
    return { picked, labels, colours, own };
  },

  forLink() {
    const shareable = this.picked.filter((source) => !this.isOwn(source));
    return shareable.map((source) => (this.label(source) === source ? source : `${this.label(source)}=${source}`));
  },

  restore(link) {
    Object.assign(this, { picked: app.settings.opening }, app.recall("picks"));
    if (link) {
      const given = (link.has("t") ? link.getAll("t") : app.settings.opening).filter(Boolean);
      const named = given.map(this.parse);
      const sources = [...new Set(named.map(([, source]) => source))];
      const { most } = app.settings;
      if (sources.length > most) app.say("picks", `The link names ${sources.length} tokenizers. The first ${most} are shown.`, "warning");
      Object.assign(this, { picked: sources.slice(0, most), labels: {}, colours: {} });
      for (const [label, source] of named) if (label && !this.objection(source, label)) this.labels[source] = label;
    }
    this.save();
  },

  // A tokenizer keeps its colour for as long as it is picked.
  save() {
    const colours = Object.entries(this.colours).filter(([source]) => this.picked.includes(source));
    for (const source of this.picked.filter((each) => !colours.some(([had]) => had === each))) {
      colours.push([source, app.settings.colours.findIndex((_, n) => !colours.some(([, taken]) => taken === n))]);
    }
    this.colours = Object.fromEntries(colours);
    this.labels = Object.fromEntries(
      Object.entries(this.labels).filter(([source]) => this.picked.includes(source) || this.isOwn(source)),
    );
    app.store("picks", this.forServer());
    app.drawPicker();
  },

  changed() {
    this.save();
    app.announce("picks_changed");
    app.picksChanged();
    app.updateAddress();
  },

  set(sources) {
    const added = sources.filter((source) => !this.picked.includes(source));
    this.picked = sources;
    // A chip that was renamed to a newcomer's source gives that name back.
    this.labels = Object.fromEntries(Object.entries(this.labels).filter(([, label]) => !added.includes(label)));
    app.workspace.refresh({ retry: added });
    this.changed();
  },

  objection(source, label) {
    if (label !== source && /[=?/\\]/.test(label)) return "A name cannot hold = ? / or \\.";
    const others = [...this.picked, ...this.own].filter((other) => other !== source);
    const taken = others.some((other) => other === label || this.label(other) === label);
    return taken ? `Another tokenizer is called ${label}.` : "";
  },

  rename(source, label) {
    const others = Object.entries(this.labels).filter(([other]) => other !== source);
    this.labels = Object.fromEntries(label && label !== source ? [...others, [source, label]] : others);
    this.changed();
  },

  // If all places are taken, the last ones give way.
  include(names) {
    const others = this.picked.filter((source) => !names.includes(source));
    const room = app.settings.most - names.length;
    const displaced = others.slice(room).map(this.label).join(", ");
    if (displaced) app.say("picks", `${names.join(", ")} took the place of ${displaced}.`);
    this.set([...others.slice(0, room), ...names]);
  },
};

let revision;
let polling;

app.workspace = {
  own: [],
  files: null, // each corpus file's size, by its reference; null until the server has said
  loading: [],
  failures: {},

  // Every reply says whether the workspace has changed.
  hear(news) {
    if (news.kept?.length) {
      app.picks.own = [...new Set([...app.picks.own, ...news.kept])];
      app.picks.include(news.kept);
    }
    if (news.revision !== revision || !app.same(news.loading, this.loading)) this.refresh();
  },

  async refresh(event = {}) {
    const news = await app.send("workspace", { event });
    if (!news) return;
    const { own, files, loading, failures } = news;
    Object.assign(this, { own, files, loading, failures });
    revision = news.revision;
    app.accountIs(news);
    const unknown = own.filter((name) => !app.picks.isOwn(name));
    app.picks.own = [...app.picks.own, ...unknown];
    if (unknown.length) app.announce("picks_changed");
    app.picks.save();
    app.drawFiles();
    app.loadsAre(news);
    clearTimeout(polling);
    if (loading.length) polling = setTimeout(() => this.refresh(), POLL);
  },

  retryFailed() {
    const retry = Object.keys(this.failures);
    if (retry.length) this.refresh({ retry });
  },

  async deleteTokenizer(name) {
    app.picks.set(app.picks.picked.filter((source) => source !== name));
    await this.refresh({ deleteTokenizers: [name] });
    app.picks.own = app.picks.own.filter((other) => other !== name);
    app.picks.save();
    app.announce("picks_changed");
  },
};

// The visitor may have been away for long, or at work in another of the browser's tabs.
document.addEventListener("visibilitychange", () => revision && !document.hidden && app.workspace.refresh());
