// Sorting, filtering and paging of each table, the findings' "Show all", and zoom.
// Without this script, every row shows.
"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

const ASCII_OPERATORS = { "≤": "<=", "≥": ">=", "≠": "!=", "==": "=" };

// Case, and an operator's spelling and surrounding spaces, do not count: "a<=1" finds "A ≤ 1".
function normalize(text) {
  return text.toLowerCase().replace(/ *([=<>≤≥≠!]+) */g, (_, operator) => ASCII_OPERATORS[operator] ?? operator);
}

function getSortKey(cell) {
  if ("empty" in cell.dataset) return null;
  return "value" in cell.dataset ? Number(cell.dataset.value.replace("inf", "Infinity")) : cell.textContent;
}

// An empty cell comes last in either direction.
function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "number" ? (a > b) - (a < b) : collator.compare(a, b));
}

function enhance(listing) {
  const body = listing.querySelector("tbody");
  const headers = [...listing.querySelectorAll("th")];
  const search = listing.querySelector("input");
  const choices = [...listing.querySelectorAll("select")];
  const [status, more] = listing.querySelector(".paging").children;
  const original = [...body.rows];
  const page = Number(listing.dataset.page);
  const searchable = new Map(original.map((row) => [row, getSearchableText(row)]));
  let expanded = false;

  function getSearchableText(row) {
    const cells = [...row.querySelectorAll(".text, .link, .items span")];
    return (cells.length ? cells : [...row.cells]).map((cell) => normalize(cell.textContent)).join("\n");
  }

  function matches(row) {
    const phrases = normalize(search?.value ?? "").split(";");
    return (
      phrases.every((phrase) => searchable.get(row).includes(phrase.trim())) &&
      choices.every((choice) => !choice.selectedIndex || row.cells[choice.dataset.column].textContent === choice.value)
    );
  }

  function refresh() {
    const matching = [...body.rows].filter(matches);
    const shown = new Set(expanded ? matching : matching.slice(0, page));
    for (const row of original) row.hidden = !shown.has(row);
    const filtered = matching.length < original.length ? `${matching.length} of ${original.length} rows match. ` : "";
    status.textContent = filtered + (shown.size < matching.length ? `The first ${shown.size} are shown.` : "");
    more.hidden = matching.length <= page;
    more.textContent = expanded ? "Show fewer" : `Show all ${matching.length}`;
  }

  // Clicks on a header go round: one direction, the other, and the order that the table came in.
  function sortBy(header) {
    const orders = header.classList.contains("number") ? ["descending", "ascending"] : ["ascending", "descending"];
    const order = orders[orders.indexOf(header.getAttribute("aria-sort")) + 1];
    const rows = [...original];
    for (const other of headers) other.removeAttribute("aria-sort");
    if (order) {
      const key = (row) => getSortKey(row.cells[header.cellIndex]);
      rows.sort((a, b) => compare(key(a), key(b), order === "ascending" ? 1 : -1));
      header.setAttribute("aria-sort", order);
    }
    body.append(...rows);
    refresh();
  }

  for (const choice of choices) {
    const values = new Set(original.map((row) => row.cells[choice.dataset.column].textContent));
    for (const value of [...values].sort(collator.compare)) choice.add(new Option(value, value));
  }
  for (const header of headers) header.addEventListener("click", () => sortBy(header));
  listing.addEventListener("input", refresh);
  // After Back, the browser restores the filter's fields without an input event.
  window.addEventListener("pageshow", refresh);
  more.addEventListener("click", () => {
    expanded = !expanded;
    refresh();
    if (!expanded) more.scrollIntoView({ block: "nearest" });
  });
  refresh();
}

document.querySelectorAll(".listing").forEach(enhance);

for (const button of document.querySelectorAll("[data-expand]")) {
  const panel = button.closest(".panel");
  const toggle = () => {
    button.textContent = panel.classList.toggle("collapsed") ? button.dataset.expand : "Show fewer";
  };
  button.hidden = !panel.querySelector("[data-extra]");
  button.addEventListener("click", toggle);
  toggle();
}

// On a narrow screen a wide chart opens whole, and a tap enlarges it around the tapped point.
for (const frame of document.querySelectorAll(".wide")) {
  frame.addEventListener("click", (event) => {
    const fraction = (event.clientX - frame.getBoundingClientRect().left) / frame.clientWidth;
    frame.classList.toggle("enlarged");
    frame.scrollLeft = fraction * frame.scrollWidth - frame.clientWidth / 2;
  });
}
