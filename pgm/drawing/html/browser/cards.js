// The nodes of the diagram, whose bars show an answer.

import { expectation } from "./model.js";
import { all, amount, part, share } from "./words.js";

/** @import { Answer, Finding, Model, Scenario } from "./model.js" */

/** What stands for a number while the evidence is impossible. */
const NO_NUMBER = "–";

/** @param {number} p */
function percent(p) {
  return `${(100 * p).toFixed(1)}%`;
}

/** The node of one variable, with the arcs that lead into it. */
class Card {
  /**
   * @param {HTMLElement} node
   * @param {HTMLElement[]} arcs
   */
  constructor(node, arcs) {
    this.node = node;
    this.variable = Number(node.id.slice(1));
    this.name = all(node, ".name")[0];
    this.states = all(node, "[data-state]");
    this.bars = all(node, ".bar");
    this.ticks = all(node, ".bar i");
    this.figures = all(node, "[data-state] b").map((b) => /** @type {Text} */ (b.firstChild));
    this.arcs = arcs;
  }

  /**
   * @param {Finding | undefined} finding
   * @param {boolean} clashes
   */
  showFinding(finding, clashes) {
    const role = finding ? (finding.isSet ? "set" : "observed") : "";
    if (this.node.dataset.role !== role) this.node.dataset.role = role;
    this.node.classList.toggle("clash", clashes);
    for (const arc of this.arcs) arc.classList.toggle("cut", role === "set");
    for (const [state, button] of this.states.entries()) {
      const pressed = String(state === finding?.state);
      if (button.ariaPressed !== pressed) button.ariaPressed = pressed;
    }
  }

  /**
   * @param {number[] | undefined} posterior
   * @param {number[] | undefined} prior
   */
  showBars(posterior, prior) {
    this.node.classList.toggle("ticked", Boolean(posterior && prior));
    for (const [state, button] of this.states.entries()) {
      button.dataset.p = posterior ? String(posterior[state]) : "";
      this.bars[state].style.backgroundSize = percent(
        posterior?.[state] ?? Number(button.ariaPressed === "true"),
      );
      if (prior) this.ticks[state].style.backgroundPositionX = percent(prior[state]);
      const figure = posterior ? share(posterior[state]) : NO_NUMBER;
      if (this.figures[state].data !== figure) this.figures[state].data = figure;
    }
  }

  /**
   * @param {number[] | undefined} posterior
   * @param {number[]} values What each of a utility's states is worth.
   */
  showExpectation(posterior, values) {
    const [output] = all(this.node, "output");
    const mean = posterior && expectation([[posterior, values]]);
    output.dataset.expected = String(mean ?? "");
    output.textContent = mean === undefined ? NO_NUMBER : amount(mean);
  }
}

/** All the variables' nodes. */
export class Cards {
  /** @param {Model} model */
  constructor(model) {
    /** @type {Map<string | undefined, HTMLElement[]>} */
    const arcs = new Map();
    for (const arc of all(part("canvas"), "[data-head]:not(.cut)")) {
      arcs.set(arc.dataset.head, [...(arcs.get(arc.dataset.head) ?? []), arc]);
    }
    this.model = model;
    this.list = all(part("canvas"), ".card, .utility").map(
      (node) => new Card(node, arcs.get(node.id) ?? []),
    );
  }

  /**
   * @param {Scenario} scenario
   * @param {Answer} answer
   * @param {Finding[]} clash The observations that cannot hold together.
   */
  show({ findings }, { posteriors, priors }, clash) {
    const found = new Map(findings.map((finding) => [finding.variable, finding]));
    for (const card of this.list) {
      const finding = found.get(card.variable);
      const { values } = this.model.variables[card.variable];
      card.showFinding(finding, finding !== undefined && clash.includes(finding));
      card.showBars(posteriors?.[card.variable], finding ? undefined : priors?.[card.variable]);
      if (values) card.showExpectation(posteriors?.[card.variable], values);
    }
  }

  /**
   * Return the button to which an arrow key leads: up and down within a card, or to the next card.
   * @param {HTMLElement} from
   * @param {string} key
   */
  neighbour(from, key) {
    const at = this.list.findIndex((card) => card.node.contains(from));
    if (at < 0) return undefined;
    const own = [this.list[at].name, ...this.list[at].states];
    const row = own.indexOf(from);
    if (key === "ArrowUp" || key === "ArrowDown") return own[row + (key === "ArrowUp" ? -1 : 1)];
    const next = this.list[at + (key === "ArrowLeft" ? -1 : 1)];
    return next && (next.states[Math.min(row, next.states.length) - 1] ?? next.name);
  }
}
