// The value of every control: kept for a reload, and read from a link.
const inputs = new Map(); // by key: {key, tab, element, label, usual, choices, names, typed, link, choice, value}

// Storage may be forbidden, as in some embedded pages, or full.
app.recall = (key, storage = "sessionStorage") => {
  try {
    return JSON.parse(window[storage].getItem(`toklab/${key}`));
  } catch {
    return null;
  }
};

app.store = (key, value, storage = "sessionStorage") => {
  try {
    window[storage].removeItem(`toklab/${key}`); // an old value must not outlive a failed write
    if (value !== undefined) window[storage].setItem(`toklab/${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
};

app.forgetPage = () => {
  app.store = () => true; // a reply that is still on its way must not write again
  try {
    sessionStorage.clear();
  } catch {
    // then nothing was stored
  }
};

app.same = (a, b) => JSON.stringify(a ?? "") === JSON.stringify(b ?? "");
app.inputs = inputs;

app.keep = ({ key, value, usual }) => app.store(`input/${key}`, app.same(value, usual) ? undefined : [value]);

const hasStorage = app.store("probe", undefined); // removing works even when it is full
let warned = false;

app.edited = (key, value) => {
  const input = inputs.get(key);
  if (!input || app.same(value, input.value)) return;
  input.value = value;
  const kept = app.keep(input);
  if (hasStorage) app.say(key, kept ? "" : `This browser cannot keep “${input.label}”, so a reload would lose it.`, "warning");
  else if (!warned) app.say("storage", "This browser gives the page no storage, so a reload would lose your work.", "warning");
  warned = true;
  app.inputChanged(input);
  if (input.link) app.updateAddress();
};

function fits({ choices }, value) {
  return !choices || [value].flat().every((item) => choices.includes(item));
}

function fromLink({ usual }, texts) {
  if (typeof usual === "boolean") return texts[0] !== "false";
  return Array.isArray(usual) ? texts.filter(Boolean) : texts[0];
}

// A link decides all that links hold. Everything else is as the visitor left it.
function startingValue(input, link) {
  if (!link || !input.link) {
    const [stored] = app.recall(`input/${input.key}`) ?? [input.usual];
    return fits(input, stored) ? stored : input.usual;
  }
  if (!link.has(input.link)) return input.usual;
  const value = fromLink(input, link.getAll(input.link));
  if (fits(input, value)) return value;
  app.say(input.key, `The link asks for ${input.link}=${String(value).slice(0, 40)}, which is not a choice here.`, "warning");
  return input.usual;
}

app.restore = async (described) => {
  await app.allMounted;
  const link = await app.openedLink();
  app.selectTab(link ? link.get("tab") : app.recall("tab"));
  app.picks.restore(link);
  return described.map((input) => {
    const built = input.usual;
    if (input.choice) input.usual = app.usualChoice(input.choice);
    input.value = startingValue(input, link);
    inputs.set(input.key, input);
    app.keep(input);
    return app.same(input.value, built) ? { __type__: "update" } : { __type__: "update", value: input.value };
  });
};
