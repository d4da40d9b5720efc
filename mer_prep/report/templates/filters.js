// Filter the cards by words and by two menus. Each choice of a menu counts the cards that the other filters leave.
const list = document.getElementById("cards");
if (list) setUp(document.querySelector("form[role=search]"));

// "AU 4" is one word. Accents are ignored.
function plain(text) {
  return text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").replace(/\bau\s+(?=\d)/g, "au");
}

function setUp(form) {
  const { words, label, kind, clear } = form.elements;
  const menus = [label, kind];
  const cards = [...list.querySelectorAll("article")].map((element) => {
    const { label, kinds, words = "" } = element.dataset;
    const choices = [[label], [...new Set(kinds.split("|"))].filter(Boolean)];
    const text = plain(` ${[element.querySelector("h3").textContent, words, ...choices.flat()].join(" ")} `);
    return { element, choices, text };
  });
  const names = new Map(menus.flatMap((menu) => [...menu.options].map((option) => [option, option.text])));
  const number = (count) => count.toLocaleString("en");

  function filter() {
    // A search for AU1 must not find AU12.
    const wanted = plain(words.value).split(/\s+/).map((word) => (/^au\d+$/.test(word) ? ` ${word} ` : word));
    const counts = menus.map(() => new Map());
    let shown = 0;
    for (const { element, choices, text } of cards) {
      const found = wanted.every((word) => text.includes(word));
      const fits = menus.map((menu, index) => found && (!menu.value || choices[index].includes(menu.value)));
      counts.forEach((count, index) => {
        if (fits[1 - index]) for (const choice of ["", ...choices[index]]) count.set(choice, (count.get(choice) ?? 0) + 1);
      });
      element.hidden = !fits.every(Boolean);
      shown += !element.hidden;
    }
    menus.forEach((menu, index) => {
      for (const option of menu.options) option.text = `${names.get(option)} (${number(counts[index].get(option.value) ?? 0)})`;
    });
    const filtered = Boolean(words.value || label.value || kind.value);
    list.classList.toggle("filtered", filtered);
    clear.ariaDisabled = !filtered;
    form.querySelector("output").value = `${number(shown)} of ${number(cards.length)} shown`;
    document.getElementById("nothing").hidden = shown > 0;
  }

  form.addEventListener("input", () => {
    filter();
    // The bar is sticky, so the element before it tells where the results begin.
    const start = form.previousElementSibling.getBoundingClientRect().bottom;
    if (start < 0) scrollBy(0, start);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  clear.addEventListener("click", () => {
    words.value = label.value = kind.value = "";
    form.dispatchEvent(new Event("input"));
  });
  // A browser fills the form in again when the user returns to the page.
  addEventListener("pageshow", filter);
  filter();

  const measure = () => list.style.setProperty("--bar", `${form.offsetHeight}px`);
  new ResizeObserver(measure).observe(form);
  measure();
}
