// Dropdowns of tokenizers. The value of one is a source, or a list of sources.
const everOffered = new Set();
const offered = (withOwn) => [...new Set([...app.picks.picked, ...(withOwn ? app.picks.own : [])])];

// What a dropdown holds until the visitor chooses: the tokenizers at its place in the picker.
app.usualChoice = ({ withOwn, position, count }) => {
  const sources = offered(withOwn);
  return count === null ? (sources[position] ?? sources[0] ?? null) : sources.slice(0, count);
};

// A choice goes when its tokenizer does. What the visitor typed instead of choosing stays.
app.offer = (key, value) => {
  const input = app.inputs.get(key);
  const sources = offered(input.choice.withOwn);
  const untouched = app.same(value, input.usual);
  input.usual = app.usualChoice(input.choice);
  for (const source of offered(true)) everOffered.add(source);
  const kept = [value || []].flat().filter((source) => sources.includes(source) || !everOffered.has(source));
  const chosen = Array.isArray(value) ? kept : (kept[0] ?? input.usual);
  let next = untouched ? input.usual : chosen;
  if (sources.includes(input.wanted)) [next, input.wanted] = [input.wanted, undefined];
  app.edited(key, next);
  app.keep(input);
  return { __type__: "update", choices: sources.map((source) => [app.picks.label(source), source]), value: next };
};

// Move the dropdowns that follow edits to `source`, as soon as the page knows it.
app.choose = (source) => {
  if (!source) return;
  for (const input of app.inputs.values()) if (input.choice?.followsEdits) input.wanted = source;
  app.announce("picks_changed");
};

// The source that a typed name stands for, if it is one tokenizer's whole or short name.
function completed(typed, sources) {
  const names = (source) => [source, app.picks.label(source)].flatMap((name) => [name, name.split(/[/:]/).pop()]);
  const meant = sources.filter((source) => names(source).some((name) => name.toLowerCase() === typed.trim().toLowerCase()));
  return !sources.includes(typed) && meant.length === 1 ? meant[0] : typed;
}

app.complete = (key, value) => {
  if (!app.inputs.has(key)) return { __type__: "update" };
  const sources = offered(app.inputs.get(key).choice.withOwn);
  const whole = [...new Set([value ?? []].flat().map((typed) => completed(typed, sources)))];
  const result = Array.isArray(value) ? whole : whole[0];
  return app.same(result, value) ? { __type__: "update" } : { __type__: "update", value: result };
};
