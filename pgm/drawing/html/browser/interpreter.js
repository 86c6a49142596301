// Run a program that Python planned: variable elimination forwards, and its derivatives backwards.
//
// Each step multiplies two tables, and sums out the variables that its output lacks. Tables hold
// logarithms, so no evidence is too unlikely for them, and only a true zero is -Infinity.

/**
 * @typedef {object} Program
 * Tables are numbered with the model's first, then a likelihood for each variable, then the
 * constant 1, then the output of each step. The last outputs are the variables' marginals.
 * @property {number[]} sizes The number of states of each variable.
 * @property {string[]} logs Sets of logarithms, as little-endian doubles in base 64.
 * @property {{scope: number[], logs: number}[]} tables The model's. The last variable runs fastest.
 * @property {number[]} rounding The tables that make rounded rows count as they were written.
 * @property {[number, number, number[]][]} steps Each has two inputs, and the scope of its output.
 * @property {number} total The table that holds the sum over all assignments.
 */

/** @param {string} text */
function decode(text) {
  const bytes = new DataView(Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0)).buffer);
  return new Float64Array(bytes.byteLength / 8).map((_, at) => bytes.getFloat64(8 * at, true));
}

/**
 * Return where each joint state of some variables lies in a table over `scope`.
 * A variable that the table lacks does not move the position.
 * @param {number[]} variables
 * @param {number[]} scope
 * @param {number[]} sizes
 */
function positionsIn(variables, scope, sizes) {
  let positions = new Int32Array(1);
  for (const variable of variables) {
    const axis = scope.indexOf(variable);
    const stride = axis < 0 ? 0 : cellsOf(scope.slice(axis + 1), sizes);
    const longer = new Int32Array(positions.length * sizes[variable]);
    let at = 0;
    for (const position of positions) {
      for (let state = 0; state < sizes[variable]; state++) {
        longer[at++] = position + state * stride;
      }
    }
    positions = longer;
  }
  return positions;
}

/**
 * Return the number of joint states of some variables.
 * @param {number[]} scope
 * @param {number[]} sizes
 */
export function cellsOf(scope, sizes) {
  return scope.reduce((cells, variable) => cells * sizes[variable], 1);
}

/** One product of two tables, with some variables summed out. */
class Step {
  /**
   * @param {number[]} left The scope of one input.
   * @param {number[]} right The scope of the other.
   * @param {number[]} kept The scope of the output.
   * @param {number[]} sizes
   */
  constructor(left, right, kept, sizes) {
    const summed = [...new Set([...left, ...right])].filter((variable) => !kept.includes(variable));
    this.keptLeft = positionsIn(kept, left, sizes);
    this.keptRight = positionsIn(kept, right, sizes);
    this.summedLeft = positionsIn(summed, left, sizes);
    this.summedRight = positionsIn(summed, right, sizes);
    this.terms = new Float64Array(this.summedLeft.length);
    this.output = new Float64Array(this.keptLeft.length);
  }

  /**
   * Fill the output, scaled so that its largest entry is 1, and return the logarithm of the scale.
   * Logarithms near 0 keep more of their digits.
   * @param {Float64Array} left
   * @param {Float64Array} right
   */
  run(left, right) {
    const { keptLeft, keptRight, summedLeft, summedRight, terms, output } = this;
    let scale = -Infinity;
    for (let cell = 0; cell < output.length; cell++) {
      for (let term = 0; term < terms.length; term++) {
        terms[term] =
          left[keptLeft[cell] + summedLeft[term]] + right[keptRight[cell] + summedRight[term]];
      }
      output[cell] = logOfSum(terms);
      scale = Math.max(scale, output[cell]);
    }
    if (scale > -Infinity) {
      for (let cell = 0; cell < output.length; cell++) output[cell] -= scale;
    }
    return scale;
  }
}

/**
 * Return the logarithm of a sum from the logarithms of its terms, by taking out the largest.
 * @param {Float64Array} terms
 */
function logOfSum(terms) {
  let largest = 0;
  for (let at = 1; at < terms.length; at++) {
    if (terms[at] > terms[largest]) largest = at;
  }
  let rest = 0;
  for (let at = 0; at < terms.length; at++) {
    if (at !== largest && terms[at] > -Infinity) rest += Math.exp(terms[at] - terms[largest]);
  }
  return rest ? terms[largest] + Math.log1p(rest) : terms[largest];
}

/** @param {number[]} numbers */
export function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/** @param {Float64Array} logs */
function normalised(logs) {
  const weights = Array.from(logs, Math.exp);
  const total = sumOf(weights);
  return weights.map((weight) => weight / total);
}

/** A program that is ready to be run again and again. */
export class Interpreter {
  /** @param {Program} program */
  constructor(program) {
    const { sizes } = program;
    const logs = program.logs.map(decode);
    const scopes = [
      ...program.tables.map((table) => table.scope),
      ...sizes.map((_, variable) => [variable]),
      [],
      ...program.steps.map(([, , scope]) => scope),
    ];
    this.program = program;
    /** The model's own tables. */
    this.tables = program.tables.map((table) => logs[table.logs]);
    this.steps = program.steps.map(
      ([left, right, scope]) => new Step(scopes[left], scopes[right], scope, sizes),
    );
  }

  /**
   * Return the logarithm of the evidence's weight, and the posteriors unless that weight is 0.
   * @param {Float64Array[]} given The tables to use in the place of the model's own.
   * @param {Map<number, number>} evidence The state of each variable that has one.
   * @returns {{logWeight: number, posteriors: number[][] | null}}
   */
  run(given, evidence) {
    const { sizes, steps, total } = this.program;
    const likelihoods = sizes.map((size, variable) => {
      const state = evidence.get(variable);
      return new Float64Array(size).map((_, at) => (at === (state ?? at) ? 0 : -Infinity));
    });
    /** @type {Float64Array[]} */
    const tables = [...given, ...likelihoods, new Float64Array(1)];
    const scales = tables.map(() => 0);
    for (const [at, [left, right]] of steps.entries()) {
      scales.push(scales[left] + scales[right] + this.steps[at].run(tables[left], tables[right]));
      tables.push(this.steps[at].output);
      if (scales.at(-1) === -Infinity) return { logWeight: -Infinity, posteriors: null };
    }
    const marginals = tables.slice(tables.length - sizes.length);
    return { logWeight: scales[total] + tables[total][0], posteriors: marginals.map(normalised) };
  }
}
