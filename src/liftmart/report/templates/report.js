const byId = (id) => document.getElementById(id);

async function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

async function show() {
  const [name, outcome] = location.hash.slice(1).split("/");
  const packed = byId(`packed-${name}`);
  if (packed) byId("action").innerHTML = await unpacked(packed.textContent);
  const page = byId(packed ? "action" : `page-${name}`) ?? byId("page-effects");
  for (const other of document.querySelectorAll("main > article")) other.hidden = other !== page;
  for (const link of document.querySelectorAll("nav a")) {
    link.classList.toggle("here", `page-${link.hash.slice(1)}` === page.id);
  }
  const parts = [...page.querySelectorAll("[data-outcome]")];
  const chosen = parts.find((part) => part.dataset.outcome === outcome) ?? parts[0];
  for (const part of parts) part.hidden = part !== chosen;
  scrollTo(0, 0);
}

function filter({ target }) {
  const wanted = target.value.toLowerCase();
  for (const row of document.querySelectorAll(".ranking tbody tr")) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  }
}

addEventListener("hashchange", show);
byId("find")?.addEventListener("input", filter);
show();
