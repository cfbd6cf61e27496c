// Requests to the server. They name the visitor, and outlast a broken connection.
const GATEWAY_ERRORS = [502, 503, 504];
const LONGEST_SILENCE = 180_000;
const UPLOAD_ATTEMPTS = 8;
const plainFetch = window.fetch.bind(window);

app.pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
app.randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => n.toString(16).padStart(2, "0")).join("");

// A private Space's frame is opened with an access token, which each request has to repeat.
app.sign = new URLSearchParams(location.search).get("__sign");
function signed(address) {
  const url = new URL(address, location.href);
  if (app.sign) url.searchParams.set("__sign", app.sign);
  return url.href;
}
app.address = (path) => signed(`${window.gradio_config.root.replace(/\/$/, "")}/${path.replace(/^\//, "")}`);

// The owner's key comes in the link that the server printed. It leaves the address at once, so
// that no copied link holds it. It is not a cookie, which would go to every port of this host.
const opened = new URLSearchParams(location.hash.slice(1));
let newKey = opened.get("key")?.slice(0, 32);
let key = newKey;
if (opened.has("key")) {
  opened.delete("key");
  history.replaceState(history.state, "", location.pathname + location.search + (opened.size ? `#${opened}` : ""));
}

// The browser's secret opens its workspace, from any of its tabs. The owner's starts with the key.
let secret;
function visitor() {
  secret = app.recall("visitor", "localStorage") ?? secret ?? app.randomId();
  app.store("visitor", secret, "localStorage");
  if (newKey) app.store("key", newKey, "localStorage");
  newKey = undefined;
  key = app.recall("key", "localStorage") ?? key;
  return (key ?? "") + secret;
}

let retrying = 0;
function countRetrying(change) {
  retrying += change;
  document.body.classList.toggle("tl-offline", retrying > 0);
  app.say("connection", retrying ? "The connection is lost. Nothing of yours is: trying again…" : "", "warning");
}

async function answered(url, options) {
  try {
    const response = await plainFetch(url, { ...options, signal: AbortSignal.timeout(LONGEST_SILENCE) });
    await response.clone().arrayBuffer(); // the connection may break within the body
    return GATEWAY_ERRORS.includes(response.status) ? null : response;
  } catch {
    return null;
  }
}

async function fetchUntilAnswered(url, options) {
  let response = await answered(url, options);
  if (response) return response;
  countRetrying(+1);
  for (let wait = 500; !response; wait = Math.min(wait * 1.5, 4000)) {
    await app.pause(wait);
    response = await answered(url, options);
  }
  countRetrying(-1);
  return response;
}

const reconnected = () => fetchUntilAnswered(app.address(app.gradio.ping));

// Gradio gives up on a page after one failed request. Every request of ours may be sent twice.
window.fetch = (url, options) =>
  String(url).includes(app.gradio.request) ? fetchUntilAnswered(signed(url), options) : plainFetch(url, options);

// A browser never asks twice for a script that failed. A reload loses nothing.
addEventListener(app.gradio.scriptFailed, () => reconnected().then(() => location.reload()), { once: true });

let trigger;
const connected = Promise.withResolvers();
const awaiting = new Map();
const queues = new Map();

app.connect = (triggerEvent) => {
  trigger = triggerEvent;
  connected.resolve();
};
app.announce = (event) => connected.promise.then(() => trigger(event));
app.replied = (name, news) => awaiting.get(name)?.(news);

// Resolves to the server's news, or to null if it refused. Requests of one name go in turn.
app.send = (name, data = {}) => {
  const reply = (queues.get(name) ?? connected.promise).then(() => new Promise((resolve) => {
    awaiting.set(name, resolve);
    trigger(name, { name, visitor: visitor(), picks: app.picks.forServer(), id: app.randomId(), ...data });
  }));
  queues.set(name, reply);
  return reply.then((news) => {
    if (news && name !== "workspace") app.workspace.hear(news);
    return news;
  });
};

function put(url, body, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest(); // `fetch` reports no progress of an upload
    request.open("PUT", url);
    request.setRequestHeader("X-Toklab-Visitor", visitor());
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => progress(loaded / total);
    request.onloadend = () => resolve(request.status === 413 ? { error: "It is too large." } : request.response);
    request.send(body);
  });
}

// A browser cannot read a file again after a reload, so the next page says what was under way.
const uploading = new Set();
const noteUploads = () => app.store("uploading", [...uploading].map(({ name }) => name));
connected.promise.then(() => {
  const lost = app.recall("uploading") ?? [];
  if (lost.length) app.say("upload", `The reload stopped the upload of ${lost.join(", ")}. Choose your files again.`, "warning");
  noteUploads();
});

// Resolves to the reference by which the server knows the file. `use` is "corpus" or "tokenizer".
app.upload = async (file, use, progress) => {
  app.say("upload", "");
  uploading.add(file);
  noteUploads();
  try {
    return await sendFile(file, use, progress);
  } finally {
    uploading.delete(file);
    noteUploads();
  }
};

async function sendFile(file, use, progress) {
  const most = app.settings.uploadBytes;
  if (most && file.size > most) {
    const size = (file.size / 1e6).toFixed(1);
    throw new Error(`${file.name}: That is ${size} MB, and this server takes uploads of up to ${most / 1e6} MB.`);
  }
  const reference = `${app.randomId().slice(0, 12)}/${file.name}`;
  const url = app.address(`toklab/upload?${new URLSearchParams({ file: reference, use })}`);
  for (let attempt = 0; attempt < UPLOAD_ATTEMPTS; attempt++) {
    const reply = await put(url, file, progress);
    if (reply?.error) throw new Error(`${file.name}: ${reply.error}`);
    if (reply) return reference;
    await reconnected();
  }
  throw new Error(`${file.name} could not be sent. If it is a folder, upload its files or a zip.`);
}
