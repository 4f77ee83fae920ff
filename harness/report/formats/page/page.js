"use strict";

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...[...header.childNodes].filter((node) => node.nodeName !== "SMALL"));
    header.prepend(button);
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const rows = [...table.tBodies[0].rows];
      rows.sort((first, second) => order(first.cells[column], second.cells[column], sign));
      table.tBodies[0].append(...rows);
    });
  });
}

// Cells without a number go last in both directions.
function order(first, second, sign) {
  const [a, b] = [first.dataset.key, second.dataset.key];
  if (a !== undefined && b !== undefined) return sign * (a - b);
  if (a !== b) return a === undefined ? 1 : -1;
  return sign * first.textContent.localeCompare(second.textContent, "en", { numeric: true });
}

function makeFilterable(table) {
  const rows = [...table.tBodies[0].rows];
  const bar = Object.assign(document.createElement("div"), { className: "filter" });
  const input = Object.assign(document.createElement("input"), { type: "search", ariaLabel: "Filter rows" });
  const count = document.createElement("span");
  input.placeholder = "Filter: rows that hold every word";
  const apply = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    count.textContent = shown < rows.length ? `${shown} of ${rows.length} rows` : `${rows.length} rows`;
  };
  input.addEventListener("input", apply);
  count.textContent = `${rows.length} rows`;
  bar.append(input, count);
  table.parentElement.before(bar);
}

for (const table of document.querySelectorAll(".table:not(#table-provenance) table")) {
  makeSortable(table);
  if (table.tBodies[0].rows.length > 2) makeFilterable(table);
}
