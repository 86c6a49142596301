// The model by name, and its answers for whatever has been observed, set or changed.

import { Interpreter, sumOf } from "./interpreter.js";

/**
 * @typedef {object} Variable
 * @property {string} name As it would be typed in a query, and so are the states.
 * @property {string[]} states
 * @property {number | null} cause The table that do(…) takes away, if the variable can be set.
 * @property {boolean} isDecision
 * @property {number[] | null} values For a utility, what each state is worth.
 *
 * @typedef {object} Factor
 * @property {string} heading
 * @property {number[]} scope
 * @property {number | null} child The variable whose distribution it gives, if any.
 * @property {number | null} table Its table in the program, if one table shows it.
 * @property {number} sharedWith The first factor that has the same table, which may be itself.
 * @property {boolean} hasSliders
 *
 * @typedef {{variable: number, state: number, isSet: boolean}} Finding
 * @typedef {{factor: number, row: number, numbers: number[]}} Change
 * @typedef {{findings: Finding[], changes: Change[]}} Scenario
 *
 * @typedef {object} Answer
 * @property {number[][] | null} posteriors They are null if the evidence is impossible.
 * @property {number[][] | null} priors
 * @property {number} logProbability That of what is observed, given what is set.
 *
 * @typedef {object} Description
 * @property {import("./interpreter.js").Program} program
 * @property {Variable[]} variables
 * @property {Factor[]} factors
 * @property {Finding[]} opening The evidence with which the page opens.
 * @property {string} caveat What must be said beside any intervention.
 */

/** The milliseconds that may go into finding which part of the evidence is impossible. */
const PATIENCE = 500;

/**
 * Return the expected sum of some utilities.
 * @param {[number[], number[]][]} utilities The posterior of each, with the values of its states.
 */
export function expectation(utilities) {
  const terms = utilities.flatMap(([posterior, values]) =>
    values.map((v, at) => v * posterior[at]),
  );
  const mean = sumOf(terms);
  const size = sumOf(terms.map(Math.abs));
  // Gains and losses that cancel leave only rounding behind.
  return Math.abs(mean) > 1e-12 * size ? mean : 0;
}

export class Model {
  /** @param {Description} description */
  constructor({ program, variables, factors, opening, caveat }) {
    this.interpreter = new Interpreter(program);
    this.variables = variables;
    this.factors = factors;
    this.caveat = caveat;
    /** @type {Scenario} */
    this.opening = { findings: opening, changes: [] };
    /** The answer for no evidence, which holds until a table is changed. */
    this.unobserved = { changes: this.opening.changes, ...this.weigh([], []) };
  }

  /**
   * Return the length of a row of a factor's table, which has its last variable's states.
   * @param {number} factor
   */
  rowLength(factor) {
    const last = this.factors[factor].scope.at(-1);
    return last === undefined ? 1 : this.variables[last].states.length;
  }

  /**
   * Return a row of a factor's table as the model has it.
   * @param {number} factor
   * @param {number} row
   */
  originalRow(factor, row) {
    const length = this.rowLength(factor);
    const logs = this.interpreter.tables[this.factors[factor].table ?? 0];
    return Array.from(logs.subarray(row * length, (row + 1) * length), Math.exp);
  }

  /** @param {number} factor */
  isShared(factor) {
    const { sharedWith } = this.factors[factor];
    return this.factors.filter((other) => other.sharedWith === sharedWith).length > 1;
  }

  /**
   * Return the program's tables as the sliders have left them.
   * @param {Change[]} changes
   */
  tablesAfter(changes) {
    const tables = [...this.interpreter.tables];
    for (const { factor, row, numbers } of changes) {
      for (const { sharedWith, table } of this.factors) {
        if (sharedWith !== factor || table === null) continue;
        tables[table] = tables[table].slice();
        tables[table].set(numbers.map(Math.log), row * numbers.length);
      }
    }
    return tables;
  }

  /**
   * Run the program. To set a variable is to take its table away, and then to observe it.
   * @param {Finding[]} findings
   * @param {Change[]} changes
   */
  weigh(findings, changes) {
    const tables = this.tablesAfter(changes);
    const causes = findings
      .filter((each) => each.isSet)
      .map((f) => this.variables[f.variable].cause);
    // Surgery needs rows that sum to 1, so rounded rows no longer count as written.
    for (const table of causes.length ? [...causes, ...this.interpreter.program.rounding] : []) {
      if (table !== null) tables[table] = new Float64Array(tables[table].length);
    }
    return this.interpreter.run(tables, new Map(findings.map((f) => [f.variable, f.state])));
  }

  /**
   * @param {Scenario} scenario
   * @returns {Answer}
   */
  answer({ findings, changes }) {
    if (this.unobserved.changes !== changes) {
      this.unobserved = { changes, ...this.weigh([], changes) };
    }
    const settings = findings.filter((finding) => finding.isSet);
    const before = settings.length ? this.weigh(settings, changes) : this.unobserved;
    const after = findings.length > settings.length ? this.weigh(findings, changes) : before;
    return {
      posteriors: after.posteriors,
      priors: findings.length ? this.unobserved.posteriors : null,
      logProbability: after.logWeight - before.logWeight,
    };
  }

  /**
   * Return those observations of an impossible scenario that are impossible by themselves.
   * Each is left out in turn, and stays out if the rest still clash.
   * @param {Scenario} scenario
   */
  clash({ findings, changes }) {
    const deadline = performance.now() + PATIENCE;
    let kept = findings;
    for (const finding of findings.filter((each) => !each.isSet)) {
      if (performance.now() > deadline) break;
      const rest = kept.filter((other) => other !== finding);
      if (!this.weigh(rest, changes).posteriors) kept = rest;
    }
    return kept.filter((finding) => !finding.isSet);
  }

  /**
   * Return a finding as a query would have it: Wet=T, or do(Wet=T).
   * @param {Finding} finding
   */
  spell({ variable, state, isSet }) {
    const { name, states } = this.variables[variable];
    return isSet ? `do(${name}=${states[state]})` : `${name}=${states[state]}`;
  }
}
