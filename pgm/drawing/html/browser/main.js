// Join the parts of the page: each control makes a new scenario, and everything then shows it.

import { Cards } from "./cards.js";
import { Model } from "./model.js";
import { addressOf, readAddress, toggled } from "./scenario.js";
import { Status } from "./status.js";
import { Tables } from "./tables.js";
import { View } from "./view.js";
import { all, make, part } from "./words.js";

/** @import { Scenario } from "./model.js" */

/** The factor by which one press zooms. */
const ZOOM = 1.3;
/** With more nodes than these, a list helps to find one. */
const FEW_NODES = 12;
/** The control that each key presses. */
const KEYS = new Map(
  Object.entries({
    o: "observe",
    d: "do",
    z: "undo",
    r: "reset",
    "+": "in",
    "=": "in",
    "-": "out",
    0: "fit",
  }),
);

const model = new Model(JSON.parse(part("model").textContent ?? ""));
const view = new View();
const cards = new Cards(model);
const status = new Status(model, (finding) => go(toggled(current(), finding)));
const tables = new Tables(model, (change, isDone) => (isDone ? go : show)(change(current())));
/** In a notebook the page is the text of a frame, and has no address of its own. */
const hasAddress = location.protocol !== "about:";

/** @type {Scenario[]} Every scenario so far. The last is the one in force. */
const past = location.hash ? [model.opening] : [];
let isSetting = false;

function current() {
  return past.at(-1) ?? model.opening;
}

/**
 * @param {Scenario} scenario
 * @param {string[]} unknown
 */
function show(scenario, unknown = []) {
  const answer = model.answer(scenario);
  const clash = answer.posteriors ? [] : model.clash(scenario);
  cards.show(scenario, answer, clash);
  tables.show(scenario);
  status.show(scenario, answer, clash, unknown);
  part("undo").ariaDisabled = String(past.length < 2);
}

/**
 * Make a scenario the current one, and put it in the address.
 * @param {Scenario} scenario
 */
function go(scenario) {
  past.push(scenario);
  show(scenario);
  if (!hasAddress) return;
  const address = addressOf(model, scenario);
  const isOpening = address === addressOf(model, model.opening);
  history.replaceState(null, "", isOpening ? location.href.split("#")[0] : `#${address}`);
}

function followAddress() {
  const { scenario, unknown } = readAddress(model, location.hash.slice(1));
  past.push(scenario);
  show(scenario, unknown);
}

/**
 * Open the panel on some factors.
 * @param {HTMLElement} button
 * @param {number[]} factors
 */
function showTables(button, factors) {
  const wasUsable = view.isUsable;
  tables.toggle(button, factors);
  tables.show(current());
  if (view.isFitted) view.fit();
  if (wasUsable && !(view.isFitted && view.isUsable))
    view.goTo(button.closest(".placed") ?? button);
}

function connectDiagram() {
  for (const { variable, name, states } of cards.list) {
    const { cause, isDecision } = model.variables[variable];
    name.onclick = () => {
      const about = [...model.factors.entries()].filter(
        ([, { child, scope }]) =>
          child === variable || (child === null && scope.includes(variable)),
      );
      showTables(
        name,
        about.map(([factor]) => factor),
      );
    };
    for (const [state, button] of states.entries()) {
      button.onclick = (event) => {
        const isSet = cause !== null && (isDecision || isSetting !== event.shiftKey);
        go(toggled(current(), { variable, state, isSet }));
      };
    }
  }
  for (const square of all(part("canvas"), "[data-factor]")) {
    square.onclick = () => showTables(square, [Number(square.dataset.factor)]);
  }
  // A finger cannot aim at a card that is too small to read, so a tap on one goes to it instead.
  let isByFinger = false;
  part("canvas").onpointerdown = (event) => {
    isByFinger = event.pointerType === "touch";
  };
  /** @param {MouseEvent} event */
  const magnify = (event) => {
    const node = /** @type {Element} */ (event.target).closest(".card");
    if (!node || !isByFinger || !event.detail || view.isUsable) return;
    event.stopPropagation();
    view.goTo(node);
  };
  part("canvas").addEventListener("click", magnify, { capture: true });
}

function connectControls() {
  const canSet = model.variables.some((variable) => variable.cause !== null);
  document.body.classList.toggle("observing-only", !canSet);
  for (const mode of ["observe", "do"]) {
    part(mode).onclick = () => {
      isSetting = canSet && mode === "do";
      part("do").ariaPressed = String(isSetting);
      part("observe").ariaPressed = String(!isSetting);
    };
  }
  part("undo").onclick = () => {
    if (past.length > 1) go(past.splice(-2)[0]);
  };
  part("reset").onclick = () => go(model.opening);
  part("close").onclick = () => tables.close();
  part("in").onclick = () => view.zoom(ZOOM);
  part("out").onclick = () => view.zoom(1 / ZOOM);
  part("fit").onclick = () => view.fit();

  const link = part("share");
  link.hidden = !(hasAddress && navigator.clipboard);
  link.onclick = async () => {
    const copied = navigator.clipboard.writeText(location.href);
    link.textContent = await copied.then(
      () => "Copied",
      () => "Not allowed",
    );
    setTimeout(() => link.replaceChildren("Copy link"), 1500);
  };

  const list = /** @type {HTMLSelectElement} */ (part("find"));
  const named = cards.list.map((card) => ({ card, name: model.variables[card.variable].name }));
  named.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  list.append(...named.map(({ name }) => make("option", {}, [name])));
  list.hidden = named.length <= FEW_NODES;
  list.onchange = () => list.selectedIndex && view.goTo(named[list.selectedIndex - 1].card.node);
}

/** @param {KeyboardEvent} event */
function followKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const control = KEYS.get(event.key.toLowerCase());
  if (event.key === "Escape") tables.close();
  if (target.matches("input[type=text], select") || event.altKey) return;
  if ((event.ctrlKey || event.metaKey) && control !== "undo") return;
  if (control) part(control).click();
  if (event.key.startsWith("Arrow") && target.closest(".card, .utility")) {
    event.preventDefault();
    cards.neighbour(target, event.key)?.focus();
  }
}

connectDiagram();
connectControls();
document.addEventListener("keydown", followKey);
window.addEventListener("hashchange", followAddress);
followAddress();
