// When each task of a tab runs, and the marking of whatever is out of date. See `ui/tasks.py`.
const POLL = 400;
const TYPING_PAUSE = 700; // before a job starts on what is being typed
const tasks = new Map();

const ofKind = (...kinds) => [...tasks.values()].filter((task) => kinds.includes(task.kind));
const unsettled = (task) => task.dirty || task.busy;
const needed = (task) => task.needs.map((name) => tasks.get(name));
const drafted = (task) => task.inputs.some(app.isDraft);
const snapshot = (task) =>
  JSON.stringify([task.inputs.map((key) => app.inputs.get(key).value ?? ""), task.usesPicked && app.picks.forServer()]);

app.begin = (described) => {
  for (const task of described) {
    task.dirty = ["live", "result"].includes(task.kind);
    task.notBefore = 0;
    tasks.set(task.name, task);
  }
  for (const task of ofKind("job", "download")) resume(task);
  app.workspace.refresh({ retry: app.picks.picked });
  app.announce("picks_changed");
  app.resumeUpload();
  app.updateAddress();
  app.wake();
  // Gradio makes a component's element anew when it comes into sight.
  new MutationObserver(paint).observe(document.querySelector("#tl-tabs"), { childList: true, subtree: true });
};

app.wake = () => {
  for (const task of ofKind("result", "live")) keepUp(task);
  paint();
};

function outdate(affected, pause = 0) {
  for (const task of ofKind("result", "live").filter(affected)) {
    task.dirty = true;
    if (task.kind === "result") task.notBefore = Date.now() + pause;
  }
  app.wake();
}

app.inputChanged = ({ key, typed }) => {
  for (const task of ofKind("job").filter(({ run, writes }) => run && writes.includes(key))) {
    task.run.touched = [...new Set([...(task.run.touched ?? []), key])];
    remember(task, {});
  }
  outdate((task) => task.inputs.includes(key), typed ? TYPING_PAUSE : 0);
};
app.picksChanged = () => outdate((task) => task.usesPicked);

// A task reruns if other tokenizers were loading, or had failed, when it last ran.
app.loadsAre = ({ loading, failed }) =>
  outdate(({ usesPicked, news }) => usesPicked && news && !app.same([news.loading, news.failed], [loading, failed]));

// Only the visible tab computes: one request at a time, ending with the newest inputs.
async function keepUp(task) {
  const due = () => task.dirty && task.tab === app.tab && !needed(task).some(unsettled);
  if (task.busy || !due()) return;
  task.busy = true;
  while (due()) {
    while (Date.now() < task.notBefore) await app.pause(50);
    task.dirty = false;
    await (task.kind === "live" ? draw : compute)(task);
  }
  task.busy = false;
  app.wake();
}

// An error is shown for as long as all that might have caused it stays the same.
let secretEdits = 0; // the page keeps no value of a password box
addEventListener("input", ({ target }) => target.type === "password" && (secretEdits++, paint()));
const causes = (task, { loading } = app.workspace) => JSON.stringify([snapshot(task), loading, app.user, secretEdits]);

async function ask(task, data) {
  // A job that ends does not overwrite a control that the visitor has changed since it began.
  const touched = task.writes.filter((key) => task.run?.touched?.includes(key) || app.isDraft(key));
  const news = await app.send(task.name, { ...data, touched: touched.map((key) => app.inputs.get(key).element) });
  task.errorFor = news?.error && causes(task, news);
  task.failed = !news;
  task.news = news;
  return news ?? {};
}

async function draw(task) {
  const { event = {} } = task;
  task.event = undefined;
  const news = await ask(task, { event, command: needed(task).every((result) => result.ok) ? "" : "clear" });
  if (news.missing) outdate((other) => other === task || task.needs.includes(other.name), POLL);
  else if (!task.dirty) task.outdated = false;
}

async function compute(task) {
  const { command = "", job = "" } = task;
  task.command = "";
  const news = await ask(task, { job, command });
  task.job = news.job;
  task.ok = Boolean(news.ok);
  if (news.running && !task.dirty) Object.assign(task, { dirty: true, notBefore: Date.now() + POLL });
  for (const other of ofKind("live")) other.dirty ||= other.needs.includes(task.name);
}

// A button's job. `run` is the latest one, and `shown` the one whose result is on the screen.
function remember(task, changes) {
  Object.assign(task, changes);
  app.store(`job/${task.name}`, { run: task.run, shown: task.shown });
}

async function resume(task) {
  Object.assign(task, app.recall(`job/${task.name}`));
  if (task.shown) {
    task.busy = true;
    const news = await ask(task, { job: task.shown.job, command: "redraw" });
    task.busy = false;
    if (!news.ok) remember(task, { shown: undefined });
  }
  if (task.run) follow(task, "");
  paint();
}

async function follow(task, command) {
  const { run } = task;
  // A file made from a result must not be saved once that result is out of date.
  const obsolete = () => task.kind === "download" && task.needs.length && run.inputs !== snapshot(task);
  task.busy = true;
  task.command = "";
  paint();
  let news = await ask(task, { job: run.job, command });
  while (news.running || (news.file && obsolete())) {
    await app.pause(POLL);
    news = await ask(task, { job: run.job, command: obsolete() ? "cancel" : task.command });
  }
  if (news.file) app.save(news.file);
  if (news.missing) outdate((other) => task.needs.includes(other.name));
  task.superseded = !news.ok;
  task.busy = false;
  remember(task, { run: undefined, shown: news.ok && task.views.length ? run : task.shown });
  paint();
}

async function act(task) {
  const { said = [] } = await ask(task, { event: app.action ?? {} });
  app.say(task.name, said.join("\n"), "warning");
  paint();
}

// One of the events that start a task has happened.
app.start = (name, keys, values) => {
  const task = tasks.get(name);
  if (!task) return;
  keys.forEach((key, n) => app.edited(key, values[n]));
  if (task.kind === "action") act(task);
  else if (task.kind === "live") {
    task.event = app.action;
    outdate((other) => other === task);
  } else if (!task.busy) {
    remember(task, { run: { job: app.randomId(), inputs: snapshot(task) } });
    follow(task, "start");
  }
};

// A button in a job's status was pressed: "cancel" or "start".
app.command = (name) => {
  const task = tasks.get(name);
  task.command = app.action.action;
  if (task.command === "start") app.workspace.retryFailed();
  outdate((other) => other === task);
};

// "old" is for other inputs than those on the screen. "pending" is about to be replaced.
function staleness(task) {
  if (drafted(task) && (task.kind !== "job" || task.shown)) return "old";
  if (task.kind === "job") {
    return task.shown && (task.run || task.superseded || task.shown.inputs !== snapshot(task)) ? "old" : null;
  }
  task.outdated ||= needed(task).some(unsettled);
  if (task.outdated || task.failed) return "old";
  return task.kind === "live" && unsettled(task) ? "pending" : null;
}

const current = (result) => result.ok && !unsettled(result) && !drafted(result) && !result.news.loading.length;

function paintError(task, status) {
  const mended = Boolean(task.errorFor) && task.errorFor !== causes(task);
  if (!task.status) return mended && app.say(task.name, "");
  const redrawn = ofKind("live").some(({ views }) => views.includes(task.status));
  if (!redrawn) status?.classList.toggle("tl-mended", mended);
}

function paint() {
  for (const task of tasks.values()) {
    const stale = staleness(task);
    for (const view of task.views.map((id) => document.getElementById(id)).filter(Boolean)) {
      if (stale) view.dataset.stale = stale;
      else delete view.dataset.stale;
      view.inert = stale === "old" && task.needs.length > 0; // its tables can be copied and saved
    }
    const status = task.status && document.getElementById(task.status); // it may hold a preview
    if (status && task.kind === "result") {
      if (task.news?.running && drafted(task)) status.dataset.stale = "old";
      else delete status.dataset.stale;
    } else paintError(task, status);
    for (const button of task.buttons.map((id) => document.getElementById(id)).filter(Boolean)) {
      button.disabled = !needed(task).every(current);
      button.ariaDisabled = button.disabled || task.busy ? "true" : null; // a busy one keeps the focus
    }
  }
}
