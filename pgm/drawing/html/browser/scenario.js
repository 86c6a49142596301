// A scenario is all that the reader has done. It never changes, so undoing is going back to an
// earlier one. It is also written in the page's address, as in #Wet=F&do(Rains=T).

import { sumOf } from "./interpreter.js";

/** @import { Change, Finding, Model, Scenario } from "./model.js" */

/** How far from 1 a row in an address may sum, since its numbers have been rounded. */
const ROW_TOLERANCE = 1e-9;
/** The address of a scenario with nothing in it, on a page that opens with evidence. */
const NOTHING = "-";

/**
 * Return the scenario with this finding, or without it if it has it already.
 * @param {Scenario} scenario
 * @param {Finding} finding
 * @returns {Scenario}
 */
export function toggled(scenario, finding) {
  const old = scenario.findings.find((each) => each.variable === finding.variable);
  const others = scenario.findings.filter((each) => each !== old);
  const isLetGo = old?.state === finding.state && (old.isSet || !finding.isSet);
  return { ...scenario, findings: isLetGo ? others : [...others, finding] };
}

/**
 * Return the scenario with new numbers in one row of a table. The row's own numbers are no change.
 * @param {Scenario} scenario
 * @param {Change} change
 * @param {number[]} original
 * @returns {Scenario}
 */
export function changed(scenario, change, original) {
  const others = scenario.changes.filter((c) => c.factor !== change.factor || c.row !== change.row);
  const numbers = change.numbers.map((number) => Number(number.toPrecision(12)));
  const isMoved = numbers.some((number, at) => Math.abs(number - original[at]) > 1e-10 * number);
  return { ...scenario, changes: isMoved ? [...others, { ...change, numbers }] : others };
}

/**
 * Return the scenario with a table as the model has it.
 * @param {Scenario} scenario
 * @param {number} factor
 * @returns {Scenario}
 */
export function restored(scenario, factor) {
  return { ...scenario, changes: scenario.changes.filter((change) => change.factor !== factor) };
}

/**
 * Return what follows the # in a scenario's address. A row that was changed is HEADING@ROW=NUMBERS.
 * @param {Model} model
 * @param {Scenario} scenario
 */
export function addressOf(model, { findings, changes }) {
  const items = [
    ...findings.map((finding) => model.spell(finding)),
    ...changes.map((c) => `${model.factors[c.factor].heading}@${c.row + 1}=${c.numbers.join()}`),
  ];
  // These signs need no escape after a #, and without one the address can be read.
  const encoded = items.map((item) =>
    encodeURIComponent(item).replace(/%(3D|2C|40)/g, (sign) => decodeURIComponent(sign)),
  );
  return encoded.join("&") || NOTHING;
}

/**
 * Return the scenario in an address, and the items that fit nothing in this model.
 * @param {Model} model
 * @param {string} address What follows the #.
 * @returns {{scenario: Scenario, unknown: string[]}}
 */
export function readAddress(model, address) {
  if (!address) return { scenario: model.opening, unknown: [] };
  const findings = new Map(everyFinding(model));
  const unknown = [];
  /** @type {Scenario} */
  let scenario = { findings: [], changes: [] };
  for (const item of address.split("&").map(unescaped)) {
    const finding = findings.get(item);
    const change = readChange(model, item);
    if (finding && !scenario.findings.some((each) => each.variable === finding.variable)) {
      scenario = toggled(scenario, finding);
    } else if (change) {
      scenario = changed(scenario, change, model.originalRow(change.factor, change.row));
    } else if (item && item !== NOTHING) {
      unknown.push(item);
    }
  }
  return { scenario, unknown };
}

/** @param {string} item */
function unescaped(item) {
  try {
    return decodeURIComponent(item);
  } catch {
    return item; // A % that begins no escape stands for itself.
  }
}

/**
 * Yield each finding that the model allows, with its spelling.
 * @param {Model} model
 * @returns {Generator<[string, Finding]>}
 */
function* everyFinding(model) {
  for (const [variable, { states, cause, isDecision, values }] of model.variables.entries()) {
    for (const state of states.keys()) {
      const observed = { variable, state, isSet: false };
      const set = { variable, state, isSet: true };
      if (!values) yield [model.spell(observed), isDecision ? set : observed];
      if (cause !== null) yield [model.spell(set), set];
    }
  }
}

/**
 * Return the change that an item of an address makes, if a slider could have made it.
 * @param {Model} model
 * @param {string} item
 * @returns {Change | null}
 */
function readChange(model, item) {
  const [, heading, place, figures] = item.match(/^(.*)@(\d+)=([^=@]+)$/) ?? [];
  const found = model.factors.find((factor) => factor.hasSliders && factor.heading === heading);
  if (!found) return null;
  const [factor, row] = [found.sharedWith, Number(place) - 1];
  const numbers = figures.split(",").map((figure) => (figure.trim() ? Number(figure) : Number.NaN));
  const total = sumOf(numbers);
  const fits =
    numbers.length === model.rowLength(factor) &&
    row >= 0 &&
    model.originalRow(factor, row).length > 0 &&
    numbers.every((number) => number >= 0 && number < Infinity) &&
    (found.child === null || Math.abs(total - 1) < ROW_TOLERANCE);
  return fits ? { factor, row, numbers } : null;
}
