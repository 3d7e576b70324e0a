// A graph. It is never shown below its own size, at which its text has 11 px; it scrolls instead.

const LEAST_WIDTHS = { wide: 870, medium: 560, narrow: 0 }; // Of a figure, for each room of drawing.py.

class Figure {
  // `load(room)` gives the picture. `pick(track, steps)` gets the steps of a line that was picked.
  constructor(root, load, pick) {
    Object.assign(this, { root, load, pick, zoomed: 1, list: $(".unfolded", root) });
    root.onclick = (event) => this.clicked(event.target);
    root.onwheel = (event) => {
      if (!event.ctrlKey) return; // A trackpad's pinch sets it too.
      event.preventDefault();
      this.zoom(Math.exp(-0.005 * event.deltaY), event);
    };
    this.listenForDrags();
    this.listenForPinches();
    new ResizeObserver(() => root.isConnected && this.room && (this.room === this.roomNow ? this.resize() : this.show())).observe(root);
  }

  get roomNow() {
    return Object.keys(LEAST_WIDTHS).find((room) => this.root.clientWidth >= LEAST_WIDTHS[room]);
  }

  // If the server does not answer, the picture stays, unless another was asked for.
  async show(isAnother) {
    const asked = (this.asked = this.load((this.room = this.roomNow)));
    const html = (await asked) ?? (isAnother || !this.html ? STOPPED : this.html);
    if (asked !== this.asked || html === this.html) return;
    const was = this.canvas && [this.canvas.scrollLeft, this.canvas.scrollTop];
    $("[data-overlay]", this.root).innerHTML = this.html = html;
    this.list.hidden = true;
    if (!(this.canvas = $(".canvas", this.root))) return;
    this.tracks = JSON.parse($("[data-tracks]", this.root).content.textContent);
    $$(".edge[data-steps]", this.canvas).forEach(Figure.addHalo);
    this.resize();
    if (was && this.zoomed > 1) this.canvas.scrollTo(...was);
    else this.reveal($("#start", this.canvas));
    if (this.lit) this.light(this.lit);
  }

  // A wide copy of the line: easy to hit, and what glows when the arrow is lit.
  static addHalo(arrow) {
    const halo = $("path", arrow)?.cloneNode();
    halo?.removeAttribute("stroke");
    halo?.classList.add("halo");
    if (halo) arrow.prepend(halo);
  }

  static stepsOf(part) {
    return part.dataset.steps.split(" ").map((pair) => pair.split(":").map(Number));
  }

  clicked(target) {
    const part = target.closest("[data-steps], [data-zoom], [data-close]");
    if (!part || this.dragged > 4) return;
    if (part.dataset.zoom) return this.press({ key: part.dataset.zoom, target });
    if (!part.dataset.steps) return this.fold();
    const steps = Figure.stepsOf(part);
    const [[track]] = steps;
    if ("opens" in part.dataset || steps.some(([other]) => other !== track)) this.unfold(part, steps);
    else this.pick(this.tracks[track], steps.map(([, step]) => step));
  }

  // Lists the steps of a fold, or of a line that several trials share.
  unfold(part, steps) {
    const close = element("button", "", "Close");
    close.dataset.close = "";
    const rows = [...Map.groupBy(steps, ([track]) => track)].flatMap(([track, own]) => {
      const { name, colour, steps: said } = this.tracks[track];
      const title = this.tracks.length > 1 && element("h3", "", name);
      if (title) title.style.color = `var(--${colour})`;
      return [title, ...own.map(([, step]) => {
        const row = element("button", "", element("b", "", step), element("code", "", said[step - 1][0]), element("span", "quiet", said[step - 1][1]));
        row.dataset.steps = `${track}:${step}`;
        return row;
      })];
    });
    this.list.replaceChildren(element("header", "", plural(steps.length, "step"), close), element("div", "", ...rows));
    this.list.hidden = false;
    this.opener = part;
    $("[data-steps]", this.list).focus({ preventScroll: true });
  }

  fold() {
    this.list.hidden = true;
    this.opener?.focus({ preventScroll: true });
  }

  // Returns whether the key was one of the graph's.
  press({ key, shiftKey, target }) {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
    const factor = { "+": 1.3, "=": 1.3, "-": 1 / 1.3, 0: 0 }[key];
    if (way && shiftKey) this.canvas?.scrollBy(60 * way[0], 60 * way[1]);
    else if (factor !== undefined) this.zoom(factor);
    else if (key === "Escape" && !this.list.hidden) this.fold();
    else if ([" ", "Enter"].includes(key) && target.matches("g")) target.dispatchEvent(new Event("click", { bubbles: true }));
    else return false;
    return true;
  }

  resize() {
    if (!this.canvas) return;
    const svg = $("svg", this.canvas);
    const { width, height } = svg.viewBox.baseVal;
    const tallest = matchMedia("(max-width: 820px)").matches ? Infinity : this.canvas.offsetHeight;
    const scale = this.zoomed * Math.max(1, Math.min(1.35, (this.canvas.offsetWidth - 1) / width, (tallest - 1) / height));
    Object.assign(svg.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  }

  // Keeps the point under the pointer, or else the middle, where it is.
  zoom(factor, at) {
    if (!this.canvas) return;
    const [seen, before] = [this.canvas, $("svg", this.canvas)].map((part) => part.getBoundingClientRect());
    const { clientX: x = (seen.left + seen.right) / 2, clientY: y = (seen.top + seen.bottom) / 2 } = at ?? {};
    this.zoomed = Math.min(4, Math.max(1, this.zoomed * factor));
    this.resize();
    const after = $("svg", this.canvas).getBoundingClientRect();
    const grown = after.width / before.width;
    this.canvas.scrollBy(after.left + (x - before.left) * grown - x, after.top + (y - before.top) * grown - y);
  }

  // Fingers are left to the browser, so that a swipe scrolls the page.
  listenForDrags() {
    this.root.onpointerdown = () => (this.dragged = 0);
    this.root.onpointerup = () => setTimeout(() => (this.dragged = 0));
    this.root.onpointermove = ({ pointerType, buttons, target, movementX, movementY }) => {
      if (pointerType !== "mouse" || buttons !== 1 || !target.closest("svg")) return;
      this.dragged += Math.hypot(movementX, movementY);
      this.canvas.scrollBy(-movementX, -movementY);
    };
  }

  listenForPinches() {
    let span = 0;
    const pinch = (event) => {
      const [a, b] = event.touches;
      const now = b ? Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) : 0;
      if (now && event.cancelable) event.preventDefault();
      if (now && span) this.zoom(now / span, { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });
      span = now;
    };
    for (const type of ["touchstart", "touchmove", "touchend"]) this.root.addEventListener(type, pinch, { passive: false });
  }

  // A step of the last track, which is the page's own.
  light(step) {
    this.lit = step;
    if (!this.canvas) return;
    const name = `${this.tracks.length - 1}:${step}`;
    const parts = $$("[data-steps]", this.root).filter((part) => part.classList.toggle("lit", part.dataset.steps.split(" ").includes(name)));
    if (parts.length) this.reveal(parts[0]);
  }

  // Scrolls the graph alone, and not the page.
  reveal(part) {
    const [seen, box] = [this.canvas, part].map((each) => each.getBoundingClientRect());
    const by = (low, high) => (box[low] < seen[low] || box[high] > seen[high] ? (box[low] + box[high] - seen[low] - seen[high]) / 2 : 0);
    this.canvas.scrollBy(by("left", "right"), by("top", "bottom"));
  }
}
