for (const ruled of document.querySelectorAll("[data-onset]")) {
  const image = ruled.querySelector("img");
  const readout = ruled.parentElement.querySelector(".pointer");
  // The width and height attributes are the frame's own size, whatever size its picture has.
  const pointOf = (event) => [
    Math.floor((event.offsetX * image.getAttribute("width")) / image.clientWidth),
    Math.floor((event.offsetY * image.getAttribute("height")) / image.clientHeight),
  ].map((value) => Math.max(0, value));

  image.onpointermove = (event) => (readout.textContent = `[${pointOf(event).join(", ")}]`);
  image.onpointerleave = () => (readout.textContent = "");
  image.onclick = (event) => {
    const [x, y] = pointOf(event);
    const mark = ruled.querySelector("mark") ?? ruled.appendChild(document.createElement("mark"));
    mark.style = `--x:${x};--y:${y}`;
    const fold = ruled.closest("article").querySelector(".paste");
    // `face` is the entry's last key.
    const { corrections } = fold.dataset;
    fold.dataset.corrections = `${corrections.slice(0, corrections.lastIndexOf("face: "))}face: [${x}, ${y}]}`;
    fold.open = true;
    fold.dispatchEvent(new Event("toggle"));
  };
}
