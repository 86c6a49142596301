// The line that says what the bars are given, or why there are none.

import { expectation } from "./model.js";
import { amount, fromLog, listing, make, part } from "./words.js";

/** @import { Answer, Change, Finding, Model, Scenario } from "./model.js" */

/** The most findings that are listed on a phone, and on a wider screen. The cards show them all. */
const [FEW_FINDINGS, MANY_FINDINGS] = [2, 8];

export class Status {
  /**
   * @param {Model} model
   * @param {(finding: Finding) => void} letGo
   */
  constructor(model, letGo) {
    this.model = model;
    this.letGo = letGo;
  }

  /**
   * @param {Scenario} scenario
   * @param {Answer} answer
   * @param {Finding[]} clash
   * @param {string[]} unknown What the address had that fits nothing in the model.
   */
  show(scenario, answer, clash, unknown) {
    const { findings, changes } = scenario;
    const { posteriors } = answer;
    const isCaveatDue = this.model.caveat && findings.some((finding) => finding.isSet);
    const warnings = [...this.misfits(unknown), ...(isCaveatDue ? [`${this.model.caveat} `] : [])];
    const words = posteriors
      ? [...this.worth(posteriors), ...this.given(findings, answer)]
      : this.clash(findings, clash);
    part("status").classList.toggle("warning", !posteriors || warnings.length > 0);
    part("status").replaceChildren(
      make("p", {}, [...warnings, ...this.changes(changes), ...words]),
    );
  }

  /** @param {string[]} unknown */
  misfits(unknown) {
    if (!unknown.length) return [];
    const example = this.model.spell({ variable: 0, state: 0, isSet: false });
    return [
      `The address has ${listing(unknown).join("")}, which does not fit this model, and is left out. `,
      `Write each finding once, as in ${example}, with & between them. `,
    ];
  }

  /** @param {Change[]} changes */
  changes(changes) {
    const tables = [...new Set(changes.map((change) => change.factor))].map((factor) => {
      const { heading } = this.model.factors[factor];
      return this.model.isShared(factor) ? `${heading} with all that share it` : heading;
    });
    return tables.length ? ["You have changed ", ...listing(tables), ". "] : [];
  }

  /** @param {number[][]} posteriors */
  worth(posteriors) {
    /** @type {[number[], number[]][]} */
    const utilities = this.model.variables.flatMap(({ values }, variable) =>
      values ? [[posteriors[variable], values]] : [],
    );
    if (!utilities.length) return [];
    return ["The expected utility is ", make("b", {}, [amount(expectation(utilities))]), ". "];
  }

  /**
   * @param {Finding[]} findings
   * @param {Answer} answer
   * @returns {(Node | string)[]}
   */
  given(findings, { logProbability }) {
    if (!findings.length) return ["Click a state to observe it, or a name to see its table."];
    const observed = this.buttons(findings.filter((finding) => !finding.isSet));
    const set = this.buttons(findings.filter((finding) => finding.isSet));
    if (!observed.length) return ["Under ", ...set, "."];
    const figure = fromLog(logProbability, 3);
    const isNearlySure = figure === "1" && logProbability < -1e-12;
    const probability = make("b", {}, [isNearlySure ? ">0.999" : figure]);
    const opening = set.length ? ["Under ", ...set, ", given "] : ["Given "];
    return [...opening, ...observed, ", which has probability ", probability, "."];
  }

  /**
   * @param {Finding[]} findings
   * @param {Finding[]} clash
   * @returns {(Node | string)[]}
   */
  clash(findings, clash) {
    const set = this.buttons(findings.filter((finding) => finding.isSet));
    const verb = clash.length > 1 ? " cannot hold together" : " cannot hold";
    const cause = clash.length ? [...this.buttons(clash), verb] : ["nothing satisfies the model"];
    const under = set.length ? [" under ", ...set] : [];
    const verdict = make("strong", {}, ["Impossible evidence: "]);
    return [verdict, ...cause, ...under, ". Undo takes back the last change."];
  }

  /**
   * Return a list of findings, in which each is a button that lets it go.
   * @param {Finding[]} findings
   */
  buttons(findings) {
    const most = window.innerWidth > 700 ? MANY_FINDINGS : FEW_FINDINGS;
    const buttons = findings.slice(-most).map((finding) => {
      const text = this.model.spell(finding);
      return make("button", { title: `Let go of ${text}`, onclick: () => this.letGo(finding) }, [
        text,
      ]);
    });
    const others = findings.length - buttons.length;
    return listing(others ? [...buttons, `${others} more`] : buttons);
  }
}
