// The panel that shows a node's tables, with sliders on the small ones.

import { cellsOf } from "./interpreter.js";
import { Row } from "./rows.js";
import { restored } from "./scenario.js";
import { fromLog, make, part } from "./words.js";

/** @import { Model, Scenario } from "./model.js" */

/** The most tables that the panel shows at once, and the most numbers that it shows of each. */
const [MAX_TABLES, MAX_NUMBERS] = [24, 2000];

export class Tables {
  /**
   * @param {Model} model
   * @param {import("./rows.js").Edit} edit
   */
  constructor(model, edit) {
    this.model = model;
    this.edit = edit;
    /** @type {HTMLElement | null} The button that opened the panel. */
    this.opener = null;
    /** @type {((scenario: Scenario) => void)[]} What brings each part of the panel up to date. */
    this.updates = [];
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
    for (const update of this.updates) update(scenario);
  }

  /** @param {number} factor */
  section(factor) {
    const { heading, child, table, sharedWith, hasSliders } = this.model.factors[factor];
    const summary = /** @type {HTMLTemplateElement | null} */ (part(`summary${factor}`));
    const section = make("section", {}, [make("h2", {}, [heading])]);
    if (summary) section.append(summary.content.cloneNode(true));
    if (table !== null) section.append(...this.grid(factor, table));
    if (this.model.isShared(factor))
      section.append(make("p", {}, ["Other variables share these numbers."]));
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
    const columns = last.states.slice(0, MAX_NUMBERS);
    const names = [
      ...keys.map((key) => make("th", { scope: "col", rowSpan: 2 }, [variables[key].name])),
      make("th", { scope: "colgroup", colSpan: columns.length }, [last.name]),
    ];
    const heads = columns.map((state) =>
      make("th", { scope: "col", className: "column" }, [state]),
    );
    const count = cellsOf(keys, sizes);
    const rows = Array.from({ length: Math.min(count, MAX_NUMBERS / columns.length) }, (_, row) => {
      const states = keys.map((key, axis) => {
        const state = Math.floor(row / cellsOf(keys.slice(axis + 1), sizes)) % sizes[key];
        return variables[key].states[state];
      });
      const given = keys.map((key, axis) => `${variables[key].name}=${states[axis]}`);
      const labels = columns.map((state) => [`${last.name}=${state}`, ...given].join(", "));
      return make("tr", {}, [
        ...states.map((state) => make("th", { scope: "row" }, [state])),
        ...this.cells(factor, table, row, labels),
      ]);
    });
    const head = make("thead", {}, [make("tr", {}, names), make("tr", {}, heads)]);
    const grid = make("table", { className: "grid" }, [head, ...rows]);
    const omitted = `These are the first ${rows.length} of its ${count} rows.`;
    return rows.length < count ? [grid, make("p", {}, [omitted])] : [grid];
  }

  /**
   * Return the numbers of one row. In a small table they can be changed.
   * @param {number} factor
   * @param {number} table
   * @param {number} row
   * @param {string[]} labels
   */
  cells(factor, table, row, labels) {
    const length = this.model.rowLength(factor);
    if (this.model.factors[factor].hasSliders && length > 1) {
      const sliders = new Row(this.model, factor, row, labels, this.edit);
      this.updates.push((scenario) => sliders.show(scenario));
      return sliders.cells;
    }
    const logs = this.model.interpreter.tables[table].subarray(row * length);
    return labels.map((_, column) => make("td", {}, [fromLog(logs[column], 4)]));
  }
}
