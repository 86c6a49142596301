// The panel that shows a node's tables, with sliders on the small ones.

import { cellsOf } from "./interpreter.js";
import { changed, restored } from "./scenario.js";
import { fromLog, make, part } from "./words.js";

/** @import { Model, Scenario } from "./model.js" */

/** The most tables that the panel shows at once, and the most numbers that it shows of each. */
const [MAX_TABLES, MAX_NUMBERS] = [24, 2000];

/**
 * Return a row of probabilities with one of them moved. The others keep their proportions.
 * Where they are all 0, they take those of the model's own row, or else share alike.
 * @param {number[]} row
 * @param {number[]} original
 * @param {number} column
 * @param {number} p
 */
function withOneMoved(row, original, column, p) {
  for (const weights of [row, original, row.map(() => 1)]) {
    const others = weights.reduce((sum, weight, at) => (at === column ? sum : sum + weight), 0);
    if (others > 0) return weights.map((w, at) => (at === column ? p : ((1 - p) * w) / others));
  }
  return row;
}

export class Tables {
  /**
   * @param {Model} model
   * @param {(change: (scenario: Scenario) => Scenario, isDone: boolean) => void} edit
   * It is called as a slider moves, and with `isDone` once that has been let go.
   */
  constructor(model, edit) {
    this.model = model;
    this.edit = edit;
    /** @type {HTMLElement | null} The button that opened the panel. */
    this.opener = null;
    /** @type {((scenario: Scenario) => void)[]} What brings each part of the panel up to date. */
    this.updates = [];
    this.tables = model.tablesAfter([]);
  }

  /**
   * Show some factors, or close the panel if this button has opened it.
   * @param {HTMLElement} opener
   * @param {number[]} factors
   */
  toggle(opener, factors) {
    if (opener === this.opener) return this.close();
    this.opener?.classList.remove("open");
    this.opener = opener;
    this.updates = [];
    const sections = factors.slice(0, MAX_TABLES).map((factor) => this.section(factor));
    const omitted = factors.length - sections.length;
    if (omitted) sections.push(make("p", {}, [`It is in ${omitted} more factors.`]));
    if (!factors.length) sections.push(make("p", {}, ["It is in no factor."]));
    part("tables").replaceChildren(...sections);
    opener.classList.add("open");
    part("panel").hidden = false;
    part("panel").focus();
  }

  close() {
    part("panel").hidden = true;
    this.opener?.classList.remove("open");
    this.opener?.focus();
    this.opener = null;
    this.updates = [];
  }

  /** @param {Scenario} scenario */
  show(scenario) {
    this.tables = this.model.tablesAfter(scenario.changes);
    for (const update of this.updates) update(scenario);
  }

  /** @param {number} factor */
  section(factor) {
    const { heading, child, table, sharedWith, hasSliders } = this.model.factors[factor];
    const summary = /** @type {HTMLTemplateElement | null} */ (part(`summary${factor}`));
    const section = make("section", {}, [make("h2", {}, [heading])]);
    if (summary) section.append(summary.content.cloneNode(true));
    if (table !== null) section.append(...this.grid(factor, table));
    const uses = this.model.factors.filter((other) => other.sharedWith === sharedWith);
    if (uses.length > 1) section.append(make("p", {}, ["Other variables share these numbers."]));
    const unused = make("p", {}, ["While the variable is set, this is not used."]);
    const restore = make("button", { hidden: true }, ["Restore the model's numbers"]);
    restore.onclick = () => {
      this.edit((scenario) => restored(scenario, sharedWith), true);
      part("panel").focus();
    };
    section.append(unused, restore);
    this.updates.push(({ findings, changes }) => {
      unused.hidden = !findings.some((finding) => finding.isSet && finding.variable === child);
      restore.hidden = !(hasSliders && changes.some((change) => change.factor === sharedWith));
    });
    return section;
  }

  /**
   * Return a table with a column for each state of its last variable, and a row for the others'.
   * @param {number} factor
   * @param {number} table
   */
  grid(factor, table) {
    const { scope } = this.model.factors[factor];
    const { variables, interpreter } = this.model;
    const { sizes } = interpreter.program;
    const keys = scope.slice(0, -1);
    const last = variables[scope[scope.length - 1]];
    const columns = last.states.slice(0, MAX_NUMBERS).map((state) => `${last.name}=${state}`);
    const heads = [
      ...keys.map((key) => make("th", { scope: "col" }, [variables[key].name])),
      ...columns.map((column) => make("th", { scope: "col", className: "column" }, [column])),
    ];
    const count = cellsOf(keys, sizes);
    const rows = Array.from({ length: Math.min(count, MAX_NUMBERS / columns.length) }, (_, row) => {
      const states = keys.map((key, axis) => {
        const state = Math.floor(row / cellsOf(keys.slice(axis + 1), sizes)) % sizes[key];
        return variables[key].states[state];
      });
      const given = keys.map((key, axis) => `${variables[key].name}=${states[axis]}`);
      return make("tr", {}, [
        ...states.map((state) => make("th", { scope: "row" }, [state])),
        ...columns.map((name, at) =>
          this.cell(factor, table, row, at, [name, ...given].join(", ")),
        ),
      ]);
    });
    const grid = make("table", { className: "grid" }, [make("tr", {}, heads), ...rows]);
    const omitted = `These are the first ${rows.length} of its ${count} rows.`;
    return rows.length < count ? [grid, make("p", {}, [omitted])] : [grid];
  }

  /**
   * Return one number of a table. In a small one, it can be typed over or moved with a slider.
   * @param {number} factor
   * @param {number} table
   * @param {number} row
   * @param {number} column
   * @param {string} label
   * @returns {HTMLElement}
   */
  cell(factor, table, row, column, label) {
    const { child, sharedWith, hasSliders } = this.model.factors[factor];
    const length = this.model.rowLength(factor);
    const at = row * length + column;
    const own = this.model.interpreter.tables[table];
    if (!hasSliders || length === 1) return make("td", {}, [fromLog(own[at], 4)]);

    /** @param {Float64Array} logs */
    const rowOf = (logs) => Array.from(logs.subarray(row * length, (row + 1) * length), Math.exp);
    // A weight has no upper limit, so its slider reaches twice the largest in the table.
    const reach = child === null ? Number(fromLog(Math.max(...own) + Math.LN2, 2)) || 1 : 1;
    const limits = { min: "0", ariaLabel: label };
    const field = make("input", { type: "number", step: "any", required: true, ...limits });
    const slider = make("input", {
      type: "range",
      max: `${reach}`,
      step: `${reach / 100}`,
      ...limits,
    });
    if (child !== null) field.max = "1";

    /**
     * @param {number} number
     * @param {boolean} isDone
     */
    const move = (number, isDone) => {
      const now = rowOf(this.tables[table]);
      const moved =
        child === null ? now.with(column, number) : withOneMoved(now, rowOf(own), column, number);
      const numbers = moved.map((each) => Number(each.toPrecision(12)));
      this.edit((scenario) => changed(scenario, { factor: sharedWith, row, numbers }), isDone);
    };
    slider.oninput = () => move(slider.valueAsNumber, false);
    slider.onchange = () => move(slider.valueAsNumber, true);
    field.onchange = () => field.reportValidity() && move(field.valueAsNumber, true);
    // What could not be used goes away, so the table never shows a number that is not in force.
    field.onblur = () => update();
    const cell = make("td", {}, [field, slider]);
    const update = () => {
      const log = this.tables[table][at];
      field.value = fromLog(log, 4);
      slider.value = String(Math.exp(log));
      cell.classList.toggle("moved", Math.abs(log - own[at]) > 1e-9);
    };
    this.updates.push(update);
    return cell;
  }
}
