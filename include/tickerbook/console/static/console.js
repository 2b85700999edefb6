// Inside Airflow's frame, follow its theme. On its own, the page follows the system's.
const airflow = window.parent === window ? null : window.parent;

if (airflow) {
  const root = airflow.document.documentElement;
  const followTheme = () => {
    document.documentElement.className = root.classList.contains("dark") ? "dark" : "light";
  };
  followTheme();
  new MutationObserver(followTheme).observe(root, { attributeFilter: ["class"] });
}

// The frame may not navigate its parent, so a link to a run goes through Airflow's own router.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-airflow]");
  if (link && airflow) {
    event.preventDefault();
    airflow.history.pushState(null, "", link.href);
    airflow.dispatchEvent(new airflow.PopStateEvent("popstate"));
  }
});

// Airflow's sidebar item resets the address and leaves the frame on whatever page it shows, so we answer that click.
airflow?.document.addEventListener("click", openFirstPage, true);
addEventListener("pagehide", ({ persisted }) => {
  if (!persisted) airflow?.document.removeEventListener("click", openFirstPage, true);
});

function openFirstPage(event) {
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (event.target.closest("a[href$='/plugin/tickerbook']") && !wantsNewTab) {
    event.preventDefault();
    location.assign(new URL("./", location.href));
  }
}

// The frame may not open a tab either, so a link to a filing is followed from Airflow's own document.
document.addEventListener("click", openInNewTab);
document.addEventListener("auxclick", openInNewTab);

function openInNewTab(event) {
  const link = event.target.closest("a[target=_blank]");
  if (link && airflow && event.button < 2) {
    event.preventDefault();
    const { href, target, rel } = link;
    Object.assign(airflow.document.createElement("a"), { href, target, rel }).click();
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[type=checkbox]")) tickIssues(target);
});

// The two boxes above the issues tick each one below. Unticking any issue unticks them, so that it stays open.
function tickIssues(box) {
  const issues = [...box.form.querySelectorAll("td [type=checkbox]")];
  const everyPage = document.getElementById("every-page");
  if (!issues.includes(box)) issues.forEach((issue) => (issue.checked = box.checked));
  document.getElementById("whole-page").checked = issues.every((issue) => issue.checked);
  if (everyPage && !box.checked) everyPage.checked = false;
}

// On a narrow screen the stylesheet shows each cell under its own copy of the column's heading.
document.addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll("table.stacks")) {
    const headings = table.tHead.rows[0].cells;
    for (const cell of table.querySelectorAll("td")) {
      cell.dataset.heading = headings[cell.cellIndex].textContent;
      cell.classList.toggle("empty", !cell.textContent.trim());
    }
  }
});
