// Text that is being typed into a dropdown. It is not the dropdown's value until Enter or leaving.
let editing; // the focused dropdown: its input, its text box, and the text that it had at first

app.isDraft = (key) => editing?.input.key === key && editing.box.value !== editing.text;

addEventListener("focusin", ({ target: box }) => {
  if (!box.matches?.(app.gradio.dropdownBox)) return;
  const input = [...app.inputs.values()].find(({ element }) => document.getElementById(element)?.contains(box));
  editing = input && { input, box, text: box.value };
});

addEventListener("focusout", ({ target }) => {
  if (target !== editing?.box) return;
  editing = undefined;
  setTimeout(app.wake, 100); // by then Gradio has made the text a value
});

addEventListener("input", ({ target }) => {
  if (target !== editing?.box) return;
  editing.browsed = false;
  app.wake();
});

// Enter takes the first option that contains the text: gpt-4o for gpt-4. Leaving takes the very name.
addEventListener("keydown", (event) => {
  if (event.target !== editing?.box) return;
  const { input, box } = editing;
  if (["ArrowUp", "ArrowDown", "Home", "End"].includes(event.key)) editing.browsed = true;
  if (event.key !== "Enter" || editing.browsed || Array.isArray(input.value)) return;
  const names = input.choice ? [...app.picks.picked, ...app.picks.own].map(app.picks.label) : input.names;
  if (!names.includes(box.value)) return;
  event.stopPropagation();
  box.blur();
}, true);

// Enter in the empty box of a list, with no option marked, would add an empty name.
addEventListener("keydown", (event) => {
  const box = event.target;
  if (event.key !== "Enter" || box !== editing?.box || !Array.isArray(editing.input.value)) return;
  if (!box.value.trim() && !box.hasAttribute("aria-activedescendant")) event.stopPropagation();
}, true);
