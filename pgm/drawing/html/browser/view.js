// Pan and zoom. Panning is the browser's own scrolling, so it works by finger, wheel and keyboard.

import { all, part } from "./words.js";

/** The largest scales: that to which a small model grows by itself, and that of zooming in. */
const [MAX_FITTED, MAX_SCALE] = [1.6, 4];
/** Below this scale, a state's row is too thin for a finger, and its text too small to read. */
const LEAST_USABLE = 0.62;
/** Below this scale, a card is only a speck. */
const LEAST_VISIBLE = 0.12;
/** The pixels that the mouse must move for a press to be a drag, and no click. */
const DRAG = 5;

export class View {
  constructor() {
    this.view = part("view");
    /** The size of each layout. A second one suits an upright screen. */
    this.layouts = all(part("canvas"), ".edges").map((edges) => ({
      width: Number(edges.getAttribute("width")),
      height: Number(edges.getAttribute("height")),
    }));
    this.layout = 0;
    this.scale = 1;
    /** Whether the diagram follows the size of the window, as it does until the reader zooms. */
    this.isFitted = true;
    this.chooseLayout();
    this.fit();
    const [first] = all(part("canvas"), ".card");
    if (first && this.scale < LEAST_VISIBLE) this.goTo(first);
    window.addEventListener("resize", () => this.isFitted && this.chooseLayout());
    new ResizeObserver(() => this.isFitted && this.fit()).observe(this.view, { box: "border-box" });
    this.followWheel();
    this.followMouse();
    this.followFingers();
  }

  get isUsable() {
    return this.scale >= LEAST_USABLE;
  }

  /** Use the second layout if it lets the diagram be clearly larger. */
  chooseLayout() {
    const room = /** @type {HTMLElement} */ (this.view.parentElement);
    const [wide, upright] = this.layouts.map((layout) => scaleToFit(layout, room));
    this.layout = upright > 1.15 * wide ? 1 : 0;
    part("canvas").classList.toggle("upright", this.layout === 1);
  }

  fit() {
    this.resize(scaleToFit(this.layouts[this.layout], this.view));
    this.isFitted = true;
  }

  /** @param {number} scale */
  resize(scale) {
    const { width, height } = this.layouts[this.layout];
    this.scale = scale;
    part("sheet").style.width = `${Math.floor(width * scale)}px`;
    part("sheet").style.height = `${Math.floor(height * scale)}px`;
    part("canvas").style.transform = `scale(${scale})`;
  }

  /**
   * Zoom by a factor, about a point of the window that stays where it is.
   * @param {number} factor
   * @param {{x: number, y: number}} about
   */
  zoom(factor, about = centreOf(this.view)) {
    const least = scaleToFit(this.layouts[this.layout], this.view);
    const scale = Math.min(Math.max(this.scale * factor, least), MAX_SCALE);
    const growth = scale / this.scale;
    const before = part("sheet").getBoundingClientRect();
    this.resize(scale);
    const after = part("sheet").getBoundingClientRect();
    this.view.scrollBy(
      after.left + (about.x - before.left) * growth - about.x,
      after.top + (about.y - before.top) * growth - about.y,
    );
    this.isFitted = scale === least;
  }

  /**
   * Bring a node to the middle, at a size at which it can be used.
   * @param {Element} node
   */
  goTo(node) {
    if (this.scale < 1) this.zoom(1 / this.scale);
    const [from, to] = [centreOf(node), centreOf(this.view)];
    this.view.scrollBy(from.x - to.x, from.y - to.y);
  }

  /** The wheel zooms. Within another page it scrolls that page, unless Ctrl is held. */
  followWheel() {
    /** @param {WheelEvent} event */
    const zoom = (event) => {
      if (!event.ctrlKey && (window.parent !== window || event.deltaX || event.shiftKey)) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.ctrlKey ? 5 : 1);
      this.zoom(Math.exp(-Math.min(Math.max(pixels, -100), 100) / 500), event);
    };
    this.view.addEventListener("wheel", zoom, { passive: false });
  }

  /** Dragging pans. The view then captures the pointer, so that no button gets a click. */
  followMouse() {
    /** @type {PointerEvent | null} */
    let last = null;
    this.view.onpointerdown = (event) => {
      const isOnScrollBar =
        event.target === this.view &&
        (event.offsetX >= this.view.clientWidth || event.offsetY >= this.view.clientHeight);
      last = event.pointerType === "mouse" && !isOnScrollBar ? event : null;
    };
    this.view.onpointermove = (event) => {
      if (!last || event.buttons !== 1 || this.isFitted) return;
      const [dx, dy] = [last.x - event.x, last.y - event.y];
      if (!this.view.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < DRAG) return;
      this.view.setPointerCapture(event.pointerId);
      this.view.scrollBy(dx, dy);
      last = event;
    };
  }

  /** Two fingers zoom. */
  followFingers() {
    let span = 0;
    /** @param {TouchEvent} event */
    const pinch = (event) => {
      if (event.touches.length !== 2) return;
      if (event.cancelable) event.preventDefault();
      const [one, other] = event.touches;
      const now = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
      const middle = { x: (one.clientX + other.clientX) / 2, y: (one.clientY + other.clientY) / 2 };
      if (event.type === "touchmove" && span) this.zoom(now / span, middle);
      span = now;
    };
    this.view.addEventListener("touchstart", pinch, { passive: false });
    this.view.addEventListener("touchmove", pinch, { passive: false });
  }
}

/**
 * @param {{width: number, height: number}} layout
 * @param {HTMLElement} room
 */
function scaleToFit({ width, height }, room) {
  // A frame that is not yet shown has no size.
  return Math.min(room.offsetWidth / width, room.offsetHeight / height, MAX_FITTED) || 1;
}

/** @param {Element} element */
function centreOf(element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return { x: (left + right) / 2, y: (top + bottom) / 2 };
}
