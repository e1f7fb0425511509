const COLUMNS = [
  "analysis", "action", "outcome", "unit", "estimate", "ci_low", "ci_high", "naive", "takers",
  "net_profit", "finding", "status", "warnings",
];
const ROWS_ON_A_SLIDE = 15;
const controls = byId("controls");
const names = new Intl.Collator(undefined, { numeric: true });

// Case, accents, spacing and punctuation are ignored, so "coupon redeemed" finds coupon_redeemed.
const words = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").split(/[^\p{L}\p{N}]+/u);

const rankings = all(".ranking").map((section) => ({
  section,
  rows: all("tbody tr", section).map((element) => {
    const row = Object.fromEntries(JSON.parse(element.dataset.row).map((value, i) => [COLUMNS[i], value]));
    return { ...row, element, searched: words(row.action).join("") };
  }),
}));
const shownRows = ({ rows }) => rows.filter((row) => !row.element.hidden);

function arrangeList(settings) {
  for (const name of ["find", "show", "sort"]) controls[name].value = settings.get(name) ?? "";
  const wanted = words(controls.find.value);
  const sort = controls.sort.value || "-estimate";
  const [key, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const order = (a, b) =>
    (a[key] === null) - (b[key] === null) || sign * (key === "action" ? names.compare(a[key], b[key]) : a[key] - b[key]);
  for (const ranking of rankings) {
    const { section, rows } = ranking;
    for (const { element, searched } of rows) {
      const isOfKind = !controls.show.value || element.classList.contains(controls.show.value);
      element.hidden = !(isOfKind && wanted.every((word) => searched.includes(word)));
    }
    if (sort !== (ranking.sort ?? "-estimate")) {
      section.querySelector("tbody").append(...rows.sort(order).map((row) => row.element));
    }
    ranking.sort = sort;
    for (const heading of all("[data-sort]", section)) {
      heading.ariaSort = heading.dataset.sort.replace("-", "") !== key ? null : sign > 0 ? "ascending" : "descending";
    }
    section.hidden = !shownRows(ranking).length;
  }
  byId("no-match").hidden = !rankings.length || rankings.some(({ section }) => !section.hidden);
}

function chosenSettings() {
  return new URLSearchParams([...new FormData(controls)].filter(([, value]) => value));
}

function sortBy(usual) {
  const reversed = usual.startsWith("-") ? usual.slice(1) : `-${usual}`;
  const sort = (controls.sort.value || "-estimate") === usual ? reversed : usual;
  controls.sort.value = sort === "-estimate" ? "" : sort;
  controls.dispatchEvent(new Event("input"));
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const harmless = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return `"${harmless.replaceAll('"', '""')}"`;
}

function exportList() {
  const rows = rankings.flatMap(shownRows).map((row) => COLUMNS.map((name) => csvCell(row[name])));
  const text = [COLUMNS, ...rows].map((cells) => `${cells.join(",")}\r\n`).join("");
  // Excel reads UTF-8 only after this mark.
  download(URL.createObjectURL(new Blob([`\ufeff${text}`], { type: "text/csv" })), "effects.csv");
}

function saveRanking(section) {
  const shown = shownRows(rankings.find((one) => one.section === section)).filter((row) => row.estimate !== null);
  const rows = shown.slice(0, ROWS_ON_A_SLIDE).map((row) => ({
    label: [row.action, row.finding.startsWith("Could") && row.finding, row.warnings && "has warnings"].filter(Boolean).join(" · "),
    value: row.estimate, low: row.ci_low, high: row.ci_high, contrast: row.naive,
    shown: all("td.n", row.element).map((cell) => cell.textContent),
  }));
  const part = shown.length > rows.length ? `, the first ${rows.length} of ${shown.length}` : "";
  const chart = { ...section.dataset, kind: "intervals", rows, names: ["Effect and 95% interval", "Naive difference"] };
  if (rows.length) saveChart(chart, shown[0].analysis + part);
}
