"use strict";
// A header's button sorts its table. Numbers go highest first, and empty cells always last.
for (const button of document.querySelectorAll(".sortable thead button")) {
  const header = button.closest("th");
  const body = header.closest("table").tBodies[0];
  const isNumber = header.classList.contains("number");
  const first = header.dataset.first ?? (isNumber ? "descending" : "ascending");
  const valueOf = (row) => {
    const cell = row.cells[header.cellIndex];
    return isNumber ? cell.dataset.value : cell.textContent.trim();
  };
  button.addEventListener("click", () => {
    const current = header.getAttribute("aria-sort");
    const order = current ? (current === "ascending" ? "descending" : "ascending") : first;
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    body.append(...[...body.rows].sort((one, other) => {
      const [a, b] = [valueOf(one), valueOf(other)];
      if (a === "" || b === "") return (a === "") - (b === "");
      return sign * (isNumber ? a - b : a.localeCompare(b));
    }));
  });
}
