// Show what an address names, and keep only the links to other pages that lead somewhere.
function reveal() {
  const id = location.hash.slice(1).replace(/(%[0-9a-f]{2})+/gi, decoded);
  const target = document.getElementById(id);
  const missing = document.getElementById("missing");
  missing.hidden = Boolean(target || !id);
  if (!id) return;
  if (!target) missing.textContent = `This page has nothing at the address #${id}. It may have been renamed or excluded.`;
  if (target?.hidden) document.querySelector("[name=clear]").click();
  target?.closest("details")?.setAttribute("open", "");
  scrollToElement(target ?? missing);
}

// The cards nearby get their true heights only during the next few frames, and that moves the element.
function scrollToElement(element, frames = 10) {
  element.scrollIntoView({ block: element.matches("tr") ? "center" : "start" });
  if (frames) requestAnimationFrame(() => scrollToElement(element, frames - 1));
}

function decoded(escapes) {
  return new TextDecoder().decode(Uint8Array.from(escapes.split("%").slice(1), (byte) => parseInt(byte, 16)));
}

addEventListener("hashchange", reveal);
// A link to the address that is already open fires no `hashchange`.
addEventListener("click", (event) => event.target.closest("a[href^='#']") && setTimeout(reveal));
// After Back or a reload, the browser restores the place where the user was.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") reveal();

// The other pages are not beside a copy of this one, such as the copy in Snakemake's report.
const inPlace = /\/(bundles|experiments)\/[^/]+$/.test(location.pathname) && location.protocol !== "data:";
const related = [...document.querySelectorAll("#related a")];
if (inPlace && related.length) {
  document.body.classList.add("linked");
} else {
  for (const link of document.querySelectorAll("a[href^='../']")) link.removeAttribute("href");
  document.getElementById("related")?.replaceChildren();
  document.getElementById("unlinked")?.toggleAttribute("hidden", !inPlace);
}

// A grid has up to 256 experiments, so a card gets its links only when they are asked for.
addEventListener("click", (event) => {
  const details = event.target.closest(".predictions");
  if (details?.children.length !== 1) return;
  for (const link of related) {
    details.append(Object.assign(link.cloneNode(true), { href: `${link.getAttribute("href")}#${details.closest("article").id}` }));
  }
});
