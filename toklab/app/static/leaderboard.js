// A click on a count of tokens opens Article 1 under its row, as that tokenizer cuts it.
const make = (...parts) => app.make(...parts);

function close() {
  document.querySelector(".tl-sentence")?.remove();
  document.querySelector("[data-sentence][aria-expanded=true]")?.setAttribute("aria-expanded", "false");
}

async function open(button) {
  const row = button.closest("tr");
  const { sentence: tokenizer, language } = button.dataset;
  const place = make("div", {}, make("div", { className: "tl-note tl-loading", role: "status" }, "Loading…"));
  row.after(make("tr", { className: "tl-sentence" }, make("td", { colSpan: row.cells.length }, place)));
  button.ariaExpanded = true;
  const news = await app.send("leaderboard_sentence", { event: { tokenizer, language } });
  place.innerHTML = news?.html ?? "";
}

// This captures, so that the sentence is gone before a heading sorts the rows.
addEventListener("click", ({ target }) => {
  const button = target.closest?.("#tl-leaderboard-result :is([data-sentence], .tl-sort)");
  if (!button) return;
  const opens = button.ariaExpanded === "false";
  close();
  if (opens) open(button);
}, true);
