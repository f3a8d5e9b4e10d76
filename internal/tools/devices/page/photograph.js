/**
 * Runs in the canvas, and returns what it shows as a data: URL. A page cannot take a screenshot,
 * so this has the browser draw a styled copy of the document as an SVG image. Pictures from other sites stay blank.
 * @param {{type: string, maxWidth: number, quality: number}} options
 */
export async function photograph({ type, maxWidth, quality }) {
  const maxElements = 5000;
  const root = document.documentElement;
  const copy = /** @type {HTMLElement} */ (root.cloneNode(true));
  const [originals, copies] = [root, copy].map((top) => [top, ...top.querySelectorAll("*")]);
  if (originals.length > maxElements) throw new Error(`the page has over ${maxElements} elements, the limit for a snapshot`);

  /** @type {(width: number, height: number) => HTMLCanvasElement} */
  const sheet = (width, height) => Object.assign(document.createElement("canvas"), { width, height });

  /** @param {HTMLImageElement | HTMLCanvasElement | HTMLVideoElement} source */
  function still(source) {
    const [drawn, image] = [sheet(source.clientWidth * devicePixelRatio, source.clientHeight * devicePixelRatio), new Image()];
    try {
      drawn.getContext("2d")?.drawImage(source, 0, 0, drawn.width, drawn.height);
      image.src = drawn.toDataURL();
    } catch {
      image.alt = " "; // the browser keeps another site's pixels from scripts
    }
    return image;
  }

  originals.forEach((original, i) => {
    let twin = /** @type {HTMLElement} */ (copies[i]);
    if (original instanceof HTMLImageElement || original instanceof HTMLCanvasElement || original instanceof HTMLVideoElement) {
      twin.replaceWith((twin = still(original)));
    } else if (original instanceof HTMLInputElement) {
      twin.setAttribute("value", original.value);
      twin.toggleAttribute("checked", original.checked);
    } else if (original instanceof HTMLOptionElement) {
      twin.toggleAttribute("selected", original.selected);
    } else if (original instanceof HTMLTextAreaElement) {
      twin.textContent = original.value;
    }
    const style = getComputedStyle(original);
    twin.setAttribute("style", Array.from(style, (name) => `${name}:${style.getPropertyValue(name)}`).join(";") + ";animation:none");
    // HTML allows names, such as @click, that XML does not.
    twin.getAttributeNames().filter((name) => !/^(xlink:)?[a-z_][\w.-]*$/i.test(name) || name === "xmlns").forEach((name) => twin.removeAttribute(name));
  });
  copy.querySelectorAll("script, noscript").forEach((each) => each.remove());
  Object.assign(copy.style, { position: "relative", left: `${-scrollX}px`, top: `${-scrollY}px` });

  const image = new Image();
  const markup = new XMLSerializer().serializeToString(copy).replace(/<!--[^]*?-->/g, "");
  image.src = "data:image/svg+xml," + encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" width="${innerWidth}" height="${innerHeight}"><foreignObject width="100%" height="100%">${markup}</foreignObject></svg>`);
  await new Promise((resolve, reject) => Object.assign(image, { onload: resolve, onerror: () => reject(new Error("the page cannot be drawn")) }));

  const scale = Math.min(devicePixelRatio, maxWidth / innerWidth);
  const picture = sheet(Math.round(innerWidth * scale), Math.round(innerHeight * scale));
  const pen = /** @type {CanvasRenderingContext2D} */ (picture.getContext("2d"));
  for (const colour of ["white", ...[document.body, root].map((each) => getComputedStyle(each).backgroundColor)]) {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, picture.width, picture.height);
  }
  pen.drawImage(image, 0, 0, picture.width, picture.height);
  return picture.toDataURL(type, quality);
}
