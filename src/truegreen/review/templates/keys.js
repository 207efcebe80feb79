// One key, one decision: a held key must not go on to decide the next item unseen.
let leaving = false;
addEventListener("pageshow", () => { leaving = false; });
addEventListener("keydown", (event) => {
  if (event.target.matches("input")) {
    if (event.key === "Escape" || event.key === "Enter") event.target.blur();
    return;
  }
  if (leaving || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (control) {
    leaving = true;
    control.click();
  }
});
