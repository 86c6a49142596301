// One row of a small table, whose numbers can be typed over or moved with sliders.

import { sumOf } from "./interpreter.js";
import { changed } from "./scenario.js";
import { fromLog, make } from "./words.js";

/** @import { Model, Scenario } from "./model.js" */
/** @typedef {(change: (scenario: Scenario) => Scenario, isDone: boolean) => void} Edit */

/**
 * Return the number in a text such as 0.25, 1/4 or 25%, or NaN if it holds anything else.
 * @param {string} text
 */
function readNumber(text) {
  const decimal = String.raw`\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*`;
  const [, top, bottom, percent] =
    text.match(RegExp(`^${decimal}(?:/${decimal}|(%) *)?$`, "i")) ?? [];
  return Number(top) / Number(bottom ?? (percent ? 100 : 1));
}

/**
 * Return a row of probabilities in which some stay as they are, and the others make up the sum of 1.
 * Those keep their proportions. If they are all 0, they take the original row's, or share alike.
 * @param {number[]} row
 * @param {number[]} held The columns that stay.
 * @param {number[]} original
 */
function balanced(row, held, original) {
  const rest = Math.max(1 - sumOf(held.map((column) => row[column])), 0);
  for (const weights of [row, original, row.map(() => 1)]) {
    const free = sumOf(weights.filter((_, column) => !held.includes(column)));
    if (free > 0) return row.map((p, at) => (held.includes(at) ? p : (rest * weights[at]) / free));
  }
  return row;
}

export class Row {
  /**
   * @param {Model} model
   * @param {number} factor
   * @param {number} row
   * @param {string[]} labels What each of its numbers is called.
   * @param {Edit} edit It is called as a slider moves, and with `isDone` once that is let go.
   */
  constructor(model, factor, row, labels, edit) {
    const { child, table, sharedWith } = model.factors[factor];
    const logs = model.interpreter.tables[table ?? 0];
    this.factor = sharedWith;
    this.row = row;
    this.edit = edit;
    this.sumsToOne = child !== null;
    this.original = model.originalRow(factor, row);
    this.numbers = this.original;
    /** @type {number[]} The columns that were last typed in, with the latest first. */
    this.typed = [];
    // A weight has no upper limit, so its slider reaches twice the largest in the table.
    const reach = this.sumsToOne ? 1 : Number(fromLog(Math.max(...logs) + Math.LN2, 2)) || 1;
    this.fields = labels.map((label, column) => this.field(label, column));
    this.sliders = labels.map((label, column) => this.slider(label, column, reach));
    this.cells = labels.map((_, at) => make("td", {}, [this.fields[at], this.sliders[at]]));
    this.logs = logs.subarray(row * labels.length, (row + 1) * labels.length);
  }

  /** @param {Scenario} scenario */
  show({ changes }) {
    const change = changes.find(({ factor, row }) => factor === this.factor && row === this.row);
    this.numbers = change?.numbers ?? this.original;
    this.refresh();
  }

  refresh() {
    for (const [column, number] of this.numbers.entries()) {
      const isMoved = Math.abs(number - this.original[column]) > 1e-9 * this.original[column];
      this.fields[column].value = fromLog(isMoved ? Math.log(number) : this.logs[column], 4);
      this.fields[column].setCustomValidity("");
      this.sliders[column].value = String(number);
      this.cells[column].classList.toggle("moved", isMoved);
    }
  }

  /**
   * Move one number. Those that were typed before it stay too, as long as the row has room.
   * @param {number} column
   * @param {number} number
   * @param {boolean} isDone
   */
  move(column, number, isDone) {
    let numbers = this.numbers.with(column, number);
    const held = [column, ...this.typed.filter((other) => other !== column)];
    while (
      held.length > 1 &&
      (held.length === numbers.length || sumOf(held.map((at) => numbers[at])) > 1 + 1e-12)
    ) {
      held.pop();
    }
    if (this.sumsToOne) numbers = balanced(numbers, held, this.original);
    const change = { factor: this.factor, row: this.row, numbers };
    this.edit((scenario) => changed(scenario, change, this.original), isDone);
    return held;
  }

  /**
   * Return a field of text. One for numbers would drop the signs from 1/3 or 1%, and keep the rest.
   * @param {string} label
   * @param {number} column
   */
  field(label, column) {
    const field = make("input", { type: "text", ariaLabel: label, spellcheck: false });
    field.onchange = () => {
      const number = readNumber(field.value);
      if (number < Infinity && (number <= 1 || !this.sumsToOne)) {
        this.typed = this.move(column, number, true);
        return;
      }
      const range = this.sumsToOne ? "from 0 to 1" : "of 0 or more";
      field.setCustomValidity(`Type a number ${range}, such as 0.25, 1/4 or 25%.`);
      field.reportValidity();
    };
    // What could not be used goes away, so the table never shows a number that is not in force.
    field.onblur = () => this.refresh();
    return field;
  }

  /**
   * Return a slider. A finger that lands on it and then scrolls the panel leaves it as it was.
   * @param {string} label
   * @param {number} column
   * @param {number} reach
   */
  slider(label, column, reach) {
    const slider = make("input", {
      type: "range",
      max: reach,
      step: reach / 100,
      ariaLabel: label,
    });
    let isScrolling = false;
    slider.onpointerdown = slider.onkeydown = () => {
      isScrolling = false;
    };
    slider.onpointercancel = () => {
      isScrolling = true;
      this.edit((scenario) => scenario, false);
    };
    slider.oninput = slider.onchange = (/** @type {Event} */ event) => {
      this.typed = [];
      if (isScrolling) this.refresh();
      else this.move(column, slider.valueAsNumber, event.type === "change");
    };
    return slider;
  }
}
