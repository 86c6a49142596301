// Numbers and lists as text, and text as elements. Names reach the page through `make` alone.

/**
 * Return a probability to three places, without letting it round to 0 or 1.
 * @param {number} p
 */
export function share(p) {
  if (p === 0 || p === 1) return String(p);
  if (p < 0.0005) return "<0.001";
  return p >= 0.9995 ? ">0.999" : p.toFixed(3);
}

/**
 * Return a number to some significant digits from its logarithm, even if no float could hold it.
 * @param {number} log
 * @param {number} digits
 * @returns {string}
 */
export function fromLog(log, digits) {
  if (log === -Infinity || Math.abs(log) < 690) {
    return String(Number(Math.exp(log).toPrecision(digits)));
  }
  const power = Math.floor(log / Math.LN10 + 1e-9);
  return `${fromLog(log - power * Math.LN10, digits)}e${power}`;
}

/**
 * Return a utility to four digits, but with every digit before the point, as money is written.
 * @param {number} utility
 */
export function amount(utility) {
  const isLong = Math.abs(utility) > 9999 && Math.abs(utility) < 1e13;
  return isLong ? Math.round(utility).toLocaleString("en") : String(Number(utility.toPrecision(4)));
}

/**
 * Return the items with the commas and the "and" that a sentence would put between them.
 * @template Item
 * @param {Item[]} items
 * @returns {(Item | string)[]}
 */
export function listing(items) {
  return items.flatMap((item, at) => {
    if (at === 0) return [item];
    return [at === items.length - 1 ? " and " : ", ", item];
  });
}

/**
 * Return a new element. Its children that are strings become text, and never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, children = []) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Return the element of the page's frame that has this id.
 * @param {string} id
 */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Return the elements within another that match a selector.
 * @param {Element} parent
 * @param {string} selector
 */
export function all(parent, selector) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}
