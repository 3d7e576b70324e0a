// A graph that pans and zooms. The files of this folder are joined into one module.

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

class Figure {
  constructor(root, onPick) {
    this.canvas = $(".canvas", root);
    this.svg = $("svg", this.canvas);
    const { width, height } = this.svg.viewBox.baseVal;
    this.size = { width, height };
    this.arrows = $$("[data-steps]", this.svg);
    this.arrows.forEach(Figure.addHalo);
    this.listen(root, onPick);
    new ResizeObserver(() => this.moved || this.fit()).observe(this.canvas);
    this.fit();
  }

  // A wide copy of the line: easy to hit, and what glows when the arrow is lit.
  static addHalo(arrow) {
    const halo = $("path", arrow)?.cloneNode();
    halo?.removeAttribute("stroke");
    halo?.classList.add("halo");
    if (halo) arrow.prepend(halo);
  }

  listen(root, onPick) {
    let dragged = 0;
    this.canvas.onpointerdown = () => (dragged = 0);
    this.canvas.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      dragged += Math.hypot(event.movementX, event.movementY);
      if (dragged < 5) return;
      this.canvas.setPointerCapture(event.pointerId);
      this.pan(event.movementX, event.movementY);
    };
    this.canvas.onclick = (event) => {
      const arrow = event.target.closest("[data-steps]");
      if (arrow && dragged < 5) onPick(Figure.stepsOf(arrow), arrow.dataset.trial);
    };
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      const box = this.canvas.getBoundingClientRect();
      const factor = Math.exp(-event.deltaY * (event.ctrlKey || event.deltaMode ? 0.01 : 0.002));
      this.zoom(factor, event.clientX - box.left, event.clientY - box.top);
    };
    for (const button of $$("[data-zoom]", root)) {
      button.onclick = () => this.press({ key: button.dataset.zoom });
    }
  }

  static stepsOf(arrow) {
    return arrow.dataset.steps.split(" ").map(Number);
  }

  // Returns whether the key was one of the graph's.
  press({ key, shiftKey }) {
    const way = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[key];
    if (way && shiftKey) this.pan(60 * way[0], 60 * way[1]);
    else if (key === "+" || key === "=") this.zoom(1.3);
    else if (key === "-") this.zoom(1 / 1.3);
    else if (key === "0") this.fit();
    else return false;
    return true;
  }

  fit() {
    const { clientWidth, clientHeight } = this.canvas;
    const { width, height } = this.size;
    this.scale = Math.min(1.45, clientWidth / width, clientHeight / height) || 1;
    this.x = this.y = 0;
    this.pan((clientWidth - width * this.scale) / 2, (clientHeight - height * this.scale) / 2);
    this.moved = false;
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    factor = Math.min(6, Math.max(0.05, this.scale * factor)) / this.scale;
    this.scale *= factor;
    this.pan((this.x - x) * (factor - 1), (this.y - y) * (factor - 1));
  }

  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.moved = true;
    Object.assign(this.svg.style, {
      left: `${this.x}px`,
      top: `${this.y}px`,
      width: `${this.size.width * this.scale}px`,
      height: `${this.size.height * this.scale}px`,
    });
  }

  light(step) {
    const lit = this.arrows.filter((arrow) => arrow.classList.toggle("lit", Figure.stepsOf(arrow).includes(step)));
    if (lit.length) this.reveal(lit[0]);
  }

  reveal(arrow) {
    if (this.scale < 0.55) this.zoom(0.9 / this.scale); // Too small to read.
    const [seen, box] = [this.canvas, arrow].map((part) => part.getBoundingClientRect());
    const out = box.left < seen.left || box.right > seen.right || box.top < seen.top || box.bottom > seen.bottom;
    if (!out || !this.moved) return;
    this.pan((seen.left + seen.right - box.left - box.right) / 2, (seen.top + seen.bottom - box.top - box.bottom) / 2);
  }
}
