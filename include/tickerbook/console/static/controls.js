// The forms that choose what a page shows. Their controls either agree with the figures, or say that they do not.
const FOCUSED = "tickerbook.focused";
const OPENS_A_MENU = [" ", "Enter", "F4"];

// A browser may keep a whole page for Back, with whatever was last typed into it.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.forms) form.reset();
  restoreFocus();
});

document.addEventListener("DOMContentLoaded", () => document.querySelectorAll("form.controls").forEach(watch));

// Picking from a menu shows the choice at once. But a closed menu changes at each arrow or letter key, on the way to
// the wanted choice, so those changes wait for Enter or the form's button.
function watch(form) {
  const choices = () => new URLSearchParams(new FormData(form)).toString();
  const shownChoices = choices();
  const hint = `Not shown yet. Press Enter or ${form.querySelector("button").textContent}.`;
  let isStepping = false;

  const markChanged = (isChanged) => {
    form.classList.toggle("changed", isChanged);
    form.querySelector(".unsent").textContent = isChanged ? hint : "";
  };

  form.addEventListener("pointerdown", () => (isStepping = false));
  form.addEventListener("keydown", (event) => {
    isStepping = !event.altKey && !OPENS_A_MENU.includes(event.key);
    if (event.key === "Enter" && event.target.matches("select") && choices() !== shownChoices) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
  form.addEventListener("change", ({ target }) => {
    if (target.matches("select") && !isStepping) form.requestSubmit();
    else markChanged(choices() !== shownChoices);
  });
  form.addEventListener("reset", () => markChanged(false));
  form.addEventListener("submit", () => rememberFocus(form));
}

// Sending a form loads a new page, on which the control that was in use gets the focus again.
function rememberFocus(form) {
  const control = document.activeElement;
  if (control.form !== form) return;
  const selector = control.name ? `[name="${control.name}"]` : "button";
  sessionStorage.setItem(FOCUSED, JSON.stringify({ place: [...document.forms].indexOf(form), selector }));
}

function restoreFocus() {
  const focused = JSON.parse(sessionStorage.getItem(FOCUSED));
  sessionStorage.removeItem(FOCUSED);
  if (focused) document.forms[focused.place]?.querySelector(focused.selector)?.focus({ preventScroll: true });
}
