// The line that says what the bars are given, or why there are none.

import { fromLog, listing, make, part } from "./words.js";

/** @import { Answer, Finding, Model, Scenario } from "./model.js" */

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
    const caveat = findings.some((finding) => finding.isSet) ? this.model.caveat : "";
    const warnings = [];
    if (unknown.length) {
      const items = listing(unknown).join("");
      warnings.push(`The address has ${items}, which does not fit this model, and is left out. `);
    }
    if (caveat) warnings.push(`${caveat} `);
    const words = answer.posteriors ? this.given(findings, answer) : this.clash(findings, clash);
    if (changes.length) {
      const headings = new Set(changes.map((change) => this.model.factors[change.factor].heading));
      words.push(" You have changed ", ...listing([...headings]), ".");
    }
    part("status").classList.toggle("warning", !answer.posteriors || warnings.length > 0);
    part("status").replaceChildren(make("p", {}, [...warnings, ...words]));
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
    const probability = make("data", { value: String(Math.exp(logProbability)) }, [
      fromLog(logProbability, 3),
    ]);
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
    const buttons = findings.map((finding) => {
      const text = this.model.spell(finding);
      return make("button", { title: `Let go of ${text}`, onclick: () => this.letGo(finding) }, [
        text,
      ]);
    });
    return listing(buttons);
  }
}
