// One key, one decision. The second half of a double press or a double click lands on the next item's page, so a page
// that follows a decision takes none for less time than anyone needs to read it.
const PAUSE_MILLISECONDS = 900;
const buttons = document.querySelectorAll("button[data-key]");
const enable = (isOn) => buttons.forEach((button) => { button.disabled = !isOn; });
if (document.querySelector("[role=status]")) {
  enable(false);
  setTimeout(enable, PAUSE_MILLISECONDS, true);
}

let leaving = false;
addEventListener("pageshow", () => { leaving = false; });
addEventListener("submit", (event) => {
  if (leaving) event.preventDefault();
  leaving = true;
});
addEventListener("keydown", (event) => {
  if (event.target.matches("input")) {
    if (event.key === "Escape" || event.key === "Enter") event.target.blur();
    return;
  }
  if (leaving || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key)?.click();
});
addEventListener("click", (event) => {
  // After a skip, the item that is still on the screen must not be decided by a key meant for the next one.
  if (event.target.closest("a[data-key]") && !(event.ctrlKey || event.metaKey || event.shiftKey)) leaving = true;
});
