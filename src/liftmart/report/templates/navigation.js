// The address holds the page and its settings, and the history holds how far down the reader was.
let [isMoving, latest, scrolled] = [false, 0];

async function openResult(settings) {
  const packed = all("script[data-action]").find(
    ({ dataset }) => dataset.analysis === settings.get("analysis") && dataset.action === settings.get("action"),
  );
  const page = document.createElement("template");
  page.innerHTML = packed ? await unpacked(packed) : "";
  const parts = all("[data-outcome]", page.content);
  const chosen = parts.find((part) => part.dataset.outcome === (settings.get("outcome") ?? part.dataset.outcome));
  for (const part of parts) if (part !== chosen) part.remove();
  return chosen && page.content;
}

function applyList(settings) {
  arrangeList(settings);
  for (const link of all("a.back")) link.hash = settings.size ? `effects?${settings}` : "effects";
}

async function show() {
  const [turn, top] = [++latest, history.state?.top ?? 0];
  const [name, query] = location.hash.slice(1).split(/\?(.*)/);
  const settings = new URLSearchParams(query);
  isMoving = true;
  const result = name === "result" && (await openResult(settings));
  if (turn !== latest) return;
  byId("page-result").replaceChildren(result || "");
  const page = byId(`page-${name === "result" && !result ? "absent" : name}`) ?? byId("page-effects");
  applyList(page.id === "page-effects" ? settings : chosenSettings());
  for (const other of all("main > article")) other.hidden = other !== page;
  for (const link of all("header nav a")) link.classList.toggle("here", link.hash.startsWith(`#${page.id.slice(5)}`));
  const title = result ? page.querySelector("[data-outcome]").dataset.title : page.querySelector("h1").textContent;
  document.title = `${title} · liftmart`;
  scrollTo(0, top);
  await drawCharts();
  if (top && turn === latest) scrollTo(0, top);
  isMoving = turn !== latest;
}

const keepPlace = () => isMoving || history.replaceState({ top: scrollY }, "");

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function save(button) {
  const figure = button.closest("figure");
  if (!figure) return saveRanking(button.closest("section"));
  const about = figure.closest("[data-outcome]")?.dataset.title ?? figure.closest("[data-about]").dataset.about;
  saveChart(chartOf(figure), about);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("resize", drawCharts);
addEventListener("beforeunload", keepPlace);
addEventListener("scroll", () => {
  clearTimeout(scrolled);
  scrolled = setTimeout(keepPlace, 150);
});
addEventListener("click", ({ target }) => {
  keepPlace();
  if (target.matches(".save")) save(target);
  if (target.matches("[data-sort] button")) sortBy(target.parentNode.dataset.sort);
});
controls.addEventListener("submit", (event) => event.preventDefault());
controls.addEventListener("input", () => {
  const settings = chosenSettings();
  applyList(settings);
  history.replaceState(history.state, "", document.querySelector("a.back").hash);
});
byId("export").addEventListener("click", exportList);
byId("theme").addEventListener("click", switchTheme);
show();
