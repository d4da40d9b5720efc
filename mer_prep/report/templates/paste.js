// Fill a card's fold with the YAML to paste, in the form that fits the user's config.
// A user has one config, so the case that was chosen last for a dataset's key also holds for its other clips.
const chosen = new Map();

const show = (fold, snippet) => {
  const { key } = snippet.dataset;
  const { dataset } = fold.dataset;
  const select = snippet.querySelector("select");
  select.selectedIndex = chosen.get(`${key} ${dataset}`) ?? 0;
  const { before, between, after, place } = select.selectedOptions[0].dataset;
  snippet.querySelector("pre").textContent = before + fold.dataset[key].split("\n").join(between) + after;
  snippet.querySelector("button").textContent = "Copy";
  const parts = place.replaceAll("DATASET", dataset).split("`");
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  snippet.querySelector(".place").replaceChildren(...parts.map((part, index) => (index % 2 ? code(part) : part)));
};

const showAll = () => {
  for (const snippet of document.querySelectorAll(".paste[open] .snippet")) show(snippet.parentElement, snippet);
};

const build = (fold, key) => {
  const snippet = document.getElementById(`paste-${key}`).content.firstElementChild.cloneNode(true);
  const [select, pre, button] = ["select", "pre", "button"].map((tag) => snippet.querySelector(tag));
  snippet.dataset.key = key;
  for (const option of [...select.options]) {
    if (!["", fold.dataset.dataset].includes(option.dataset.only)) option.remove();
  }
  select.onchange = () => {
    chosen.set(`${key} ${fold.dataset.dataset}`, select.selectedIndex);
    showAll();
  };
  button.onclick = () => {
    // navigator.clipboard does not exist on a page that a lab's server sends without HTTPS.
    getSelection().selectAllChildren(pre);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  return snippet;
};

// This event does not bubble. A page also sends it after it has changed a fold's entries.
addEventListener(
  "toggle",
  ({ target: fold }) => {
    if (!fold.matches(".paste[open]")) return;
    if (!fold.querySelector(".snippet")) {
      fold.append(...["exclude", "corrections"].filter((key) => key in fold.dataset).map((key) => build(fold, key)));
    }
    showAll();
  },
  true,
);
