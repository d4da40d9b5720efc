const form = document.forms[0];
const cards = [...document.querySelectorAll("article")].map((element) => ({
  element,
  name: element.querySelector("h3").textContent.toLowerCase(),
  kinds: [...element.querySelectorAll(".finding b")].map((kind) => kind.textContent),
}));

function filter() {
  const { words, label, kind } = Object.fromEntries(new FormData(form));
  const wanted = words.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const card of cards) {
    const fits =
      wanted.every((word) => card.name.includes(word)) &&
      (!label || card.element.dataset.label === label) &&
      (!kind || card.kinds.includes(kind));
    card.element.hidden = !fits;
    shown += fits;
  }
  form.querySelector("output").value = `${shown.toLocaleString("en")} shown`;
}
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
// A browser fills the form in again when the page is returned to.
addEventListener("pageshow", filter);

// A picture with no onset of its own takes turns with its clip's first, which the page then holds only once.
addEventListener("pointerover", (event) => {
  const picture = event.target.closest?.("[data-before]");
  if (!picture) return;
  const { before } = picture.dataset;
  const source = before ? `data:image/jpeg;base64,${before}` : picture.closest("article").querySelector("img").src;
  picture.style.backgroundImage = `url(${source})`;
});
