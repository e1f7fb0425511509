const [ACCENT, CONTRAST, RULE] = ["#3b82d6", "#c98420", "#8793a3"];
const SLIDE = { width: 960, height: 540, scale: 2 };
let loaded;

// The library is large, so it is unpacked only when the first chart is wanted.
function plotly() {
  loaded ??= unpacked(byId("plotly")).then((textContent) => {
    document.head.append(Object.assign(document.createElement("script"), { textContent }));
  });
  return loaded;
}

// Plotly reads tags in text, and names are users' own.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const fitted = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const column = (rows, name) => rows.map((row) => row[name]);
const axis = (title, more) => ({
  title: { text: asText(title) }, automargin: true, fixedrange: true,
  gridcolor: `${RULE}33`, zerolinecolor: RULE, ...more,
});

function intervals({ rows, unit, names, limit }, width) {
  const isNarrow = width < 460;
  const y = rows.map((_, i) => i);
  const hasContrast = rows.some((row) => row.contrast !== null);
  const note = (row, i) => {
    const [value, low, high] = row.shown;
    const figures = `<b>${value}</b>${row.low === null ? "" : ` (${low} to ${high})`}`;
    const label = asText(fitted(row.label, Math.floor(width / 7) - (isNarrow ? 0 : 24)));
    return {
      text: `${label}${isNarrow ? "<br>" : ": "}${figures}`, align: "left", showarrow: false,
      xref: "paper", x: 0, xanchor: "left", y: i, yanchor: "bottom", yshift: 4,
    };
  };
  const points = (name, x, marker, more) => ({ name, x, y, mode: "markers", marker, hoverinfo: "skip", ...more });
  const error_x = {
    array: rows.map((row) => (row.high ?? row.value) - row.value),
    arrayminus: rows.map((row) => row.value - (row.low ?? row.value)),
    color: ACCENT, thickness: 3, width: 0,
  };
  return {
    data: [
      points(names[0], column(rows, "value"), { color: ACCENT, size: 10 }, { error_x }),
      points(names[1], column(rows, "contrast"), { color: CONTRAST, size: 9, symbol: "diamond-open" }, { visible: hasContrast }),
    ],
    layout: {
      height: 60 + 25 * hasContrast + rows.length * (isNarrow ? 56 : 42),
      showlegend: hasContrast,
      xaxis: axis(unit, { rangemode: "tozero" }),
      yaxis: { visible: false, fixedrange: true, range: [rows.length - 0.6, -0.85] },
      annotations: rows.map(note),
      shapes: limit ? [{ type: "rect", x0: -limit, x1: limit, yref: "paper", y0: 0, y1: 1, fillcolor: `${RULE}22`, line: { width: 0 } }] : [],
    },
  };
}

function curve({ rows, unit, across }) {
  const x = column(rows, "x");
  const edge = (name, more) => ({ x, y: column(rows, name), mode: "lines", line: { width: 0 }, hoverinfo: "skip", ...more });
  const text = rows.map(({ label, shown }) => `${asText(label)}: ${shown[0]} (${shown[1]} to ${shown[2]})`);
  const step = x.every(Number.isInteger) && x.at(-1) - x[0] < 9 ? { dtick: 1 } : {};
  return {
    data: [
      edge("low"),
      edge("high", { fill: "tonexty", fillcolor: `${ACCENT}33` }),
      { x, y: column(rows, "value"), mode: "lines+markers", line: { color: ACCENT }, text, hoverinfo: "text" },
    ],
    layout: { height: 260, showlegend: false, xaxis: axis(across, step), yaxis: axis(unit, { rangemode: "tozero" }) },
  };
}

function shares({ rows, across, names }) {
  const bars = (name, counts, color) => {
    const total = counts.reduce((sum, count) => sum + count, 0);
    const x = column(rows, "label").map(asText);
    return { type: "bar", name, x, y: counts.map((count) => count / total), marker: { color } };
  };
  return {
    data: [bars(names[0], column(rows, "value"), ACCENT), bars(names[1], column(rows, "contrast"), CONTRAST)],
    layout: { height: 280, xaxis: axis(across, { type: "category" }), yaxis: axis("Share of the group", { tickformat: ".0%" }) },
  };
}

function plotted(chart, width) {
  const { data, layout } = { intervals, curve, shares }[chart.kind](chart, width);
  const clear = "rgba(0,0,0,0)";
  const common = {
    width, font: { family: "system-ui, sans-serif", size: 12, color: "#1b2430" },
    margin: { l: 8, r: 8, t: 8, b: 8 }, paper_bgcolor: clear, plot_bgcolor: clear,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
  };
  return { data, layout: { ...common, ...layout }, config: { displayModeBar: false } };
}

function chartOf(figure) {
  const rows = all("tbody tr", figure).map((row) => {
    const [label, ...shown] = [...row.cells].map((cell) => cell.textContent.trim());
    return { ...JSON.parse(row.dataset.at), label, shown };
  });
  return { ...figure.dataset, rows, names: JSON.parse(figure.dataset.names), limit: Number(figure.dataset.limit) };
}

async function drawCharts() {
  const places = all(".chart").filter((place) => place.checkVisibility());
  if (places.length) await plotly();
  for (const place of places) {
    const width = place.clientWidth;
    if (width && place.layout?.width !== width) await Plotly.react(place, plotted(chartOf(place.parentNode), width));
  }
}

async function saveChart(chart, about) {
  await plotly();
  const { data, layout } = plotted(chart, SLIDE.width);
  const title = { text: asText(chart.title), subtitle: { text: asText(about) }, x: 0, xref: "paper" };
  const font = { ...layout.font, size: 14 };
  const slide = { ...layout, title, font, margin: { l: 40, r: 40, t: 90, b: 60 }, paper_bgcolor: "#fff" };
  const size = { ...SLIDE, height: Math.max(SLIDE.height, layout.height + 120) };
  download(await Plotly.toImage({ data, layout: slide }, { format: "png", ...size }), `${about} - ${chart.title}.png`);
}
