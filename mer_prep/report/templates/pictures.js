// Enlarge a picture, and flick between a picture and its onset.
const PERIOD = 400; // milliseconds for which each of the two is shown
const KEYS = { ArrowLeft: "onset", ArrowRight: "after" };
const FLICKING = ".picture[data-before]";
const calm = matchMedia("(prefers-reduced-motion: reduce)");
const dialog = document.querySelector("dialog");
const controls = dialog.querySelector(".controls");
let active, timer;

// The mode is "onset", "after" or "flick". Only one picture is active at a time.
function show(picture, mode) {
  rest();
  active = picture;
  const name = picture.querySelector("img").alt;
  const draw = (onset) => {
    picture.classList.toggle("onset", onset);
    picture.dataset.showing = onset ? "onset" : name;
  };
  picture.style.backgroundImage ||= `url(${onsetOf(picture)})`;
  draw(mode !== "after");
  if (mode === "flick") timer = setInterval(() => draw(!picture.classList.contains("onset")), PERIOD);
  for (const button of controls.querySelectorAll("button")) button.ariaPressed = button.value === mode;
  // While the dialog is open, a screen reader ignores all that is outside it.
  (dialog.open ? dialog : document.body).querySelector(":scope > .spoken").textContent =
    mode === "flick" ? `Flicking between onset and ${name}` : `Showing ${picture.dataset.showing}`;
}

function rest() {
  clearInterval(timer);
  active?.classList.remove("onset");
  delete active?.dataset.showing;
  active = undefined;
}

// A picture with no onset of its own uses its card's first picture, which the page then holds only once.
function onsetOf(picture) {
  const { before } = picture.dataset;
  return before ? `data:image/jpeg;base64,${before}` : picture.closest("article").querySelector("img").src;
}

function enlarge(picture) {
  rest();
  const large = Object.assign(document.createElement("div"), { className: "picture", innerHTML: picture.innerHTML });
  const image = large.querySelector("img");
  dialog.querySelector("figure").replaceChildren(large, picture.nextElementSibling.cloneNode(true));
  dialog.querySelector("h2").textContent = picture.closest("article")?.querySelector("h3").textContent ?? image.alt;
  dialog.style.setProperty("--aspect", image.getAttribute("width") / image.getAttribute("height"));
  controls.hidden = !("before" in picture.dataset);
  controls.querySelector("[value=after]").textContent = image.alt;
  dialog.showModal();
  if (controls.hidden) return;
  dialog.querySelector("figcaption").prepend("The onset is compared with: ");
  controls.querySelector("[value=flick]").focus();
  large.style.backgroundImage = `url(${onsetOf(picture)})`;
  show(large, calm.matches ? "after" : "flick");
}

for (const picture of document.querySelectorAll(FLICKING)) {
  picture.addEventListener("pointerenter", (event) => {
    if (event.pointerType !== "touch" && !dialog.open) show(picture, calm.matches ? "onset" : "flick");
  });
  picture.addEventListener("focus", () => {
    if (picture.matches(":focus-visible")) show(picture, calm.matches ? "after" : "flick");
  });
  for (const type of ["pointerleave", "blur"]) picture.addEventListener(type, () => active === picture && rest());
}

addEventListener("keydown", (event) => {
  const picture = active ?? event.target.closest(FLICKING);
  const otherUse = event.altKey || event.metaKey || event.target.matches("input, select");
  if (!picture || !KEYS[event.key] || otherUse) return;
  event.preventDefault();
  show(picture, KEYS[event.key]);
});

addEventListener("click", ({ target }) => {
  const picture = target.closest(".picture");
  if (picture && !dialog.open) enlarge(picture);
  else if (picture && active) show(active, active.classList.contains("onset") ? "after" : "onset");
  else if (target.matches(".controls button")) show(active, target.value);
  else if (target.name === "close") dialog.close();
});
dialog.addEventListener("close", () => dialog.contains(active) && rest());
