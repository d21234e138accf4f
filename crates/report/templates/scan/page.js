const body = document.querySelector("tbody");
const search = document.querySelector("input[type=search]");
const more = document.querySelector("#more");
const heads = [...document.querySelectorAll("th")];
const rows = [...body.rows].map((row) => ({ row, text: row.textContent.toLowerCase() }));
const collator = new Intl.Collator("en", { numeric: true });
let limit = PAGE;

function show() {
  const statuses = new Set([...document.querySelectorAll("#filters :checked")].map((box) => box.value));
  const words = search.value.toLowerCase().split(/\s+/);
  const kept = rows.filter(({ row, text }) => statuses.has(row.className) && words.every((word) => text.includes(word)));
  const shown = kept.slice(0, limit).map(({ row }) => Object.assign(row, { hidden: false }));
  body.replaceChildren(...shown);
  more.hidden = kept.length <= limit;
  document.querySelector("output").value = `Showing ${shown.length} of ${rows.length} rows.`;
}

heads.forEach((head, column) => {
  head.addEventListener("click", () => {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    heads.forEach((other) => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const rank = (row) => (head.textContent === "Severity" ? row.dataset.gravity : "");
    rows.forEach((entry) => (entry.key = rank(entry.row) + entry.row.cells[column].textContent));
    rows.sort((a, b) => sign * collator.compare(a.key, b.key));
    show();
  });
});
document.querySelector("#filters").addEventListener("input", show);
more.addEventListener("click", () => {
  limit += PAGE;
  show();
});
show();
