export default {
  render({ model, el }) {
    el.classList.add("toklab", "tl-panel", "tex2jax_ignore", "mathjax_ignore");
    const draw = () => {
      const opened = new Set(folds(el).filter(([, fold]) => fold.open).map(([key]) => key));
      el.innerHTML = model.get("markup");
      for (const [key, fold] of folds(el)) fold.open ||= opened.has(key);
    };
    const dim = () => el.setAttribute("aria-busy", model.get("busy"));
    model.on("change:markup", draw);
    model.on("change:busy", dim);
    el.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-action]");
      if (button) model.send({ ...button.dataset });
    });
    draw();
    dim();
    return () => {
      model.off("change:markup", draw);
      model.off("change:busy", dim);
    };
  },
};

// What the reader has unfolded stays open while they type.
function folds(el) {
  return [...el.querySelectorAll("details")].map((fold, place) => [
    `${place} ${fold.firstElementChild?.textContent}`,
    fold,
  ]);
}

// A tag box adds what was typed on "change", which Enter alone does not always fire in JupyterLab.
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches?.(".tl-explorer .jupyter-widget-taginput")) {
    target.dispatchEvent(new Event("change"));
  }
}, true);
