import { h } from "../dom.js";
import { counted, percent, score, sentenceCase, share } from "../format.js";
import { badge, heading, notice, speakerLink, table } from "../parts/page.js";

export function modelsView({ service }) {
  const { models, false_accept_rate: rate } = service;
  const policy = rate
    ? `Thresholds are set to accept ${share(rate)} strangers.`
    : `The threshold is fixed at ${score(service.threshold)}.`;
  // One scale for all the bars, so that models can be compared.
  const worst = Math.max(...models.flatMap((model) => model.error_rates.map(({ eer }) => eer)));
  return [
    heading("Models", `How often each is wrong, on speakers it was not fitted to. ${policy}`),
    notice(
      "info",
      "Reading the figures",
      h(
        "p",
        "A miss turns the right person away; a false accept lets a stranger in. At the equal error " +
          "rate the two are as common. Your microphones and callers will differ: ",
        h("code", "voxprint calibrate"),
        " measures them.",
      ),
    ),
    !models.some((model) => model.name === "campplus") &&
      notice(
        "info",
        "A more accurate model is one command away",
        h("p", h("code", "voxprint models add campplus"), " makes it the default at the next start."),
      ),
    models.map((model) => modelCard(model, worst)),
  ];
}

function modelCard(model, worst) {
  const { rebuilding, enrolment_needed: stranded, error_rates: rates } = model;
  return h(
    "section.card",
    h(
      "div.titled",
      h("h2", model.name, " ", model.default && badge("good", "Default")),
      h("p.hint", `Calibrated on ${model.calibrated_on}`),
    ),
    model.notices.map((text) => notice("warning", "Since the upgrade", h("p", text))),
    rebuilding > 0 &&
      notice("info", `Rebuilding the voiceprints of ${counted(rebuilding, "speaker")}`),
    stranded.length > 0 &&
      notice(
        "warning",
        "These speakers must enrol again",
        h("div.actions", stranded.map(speakerLink)),
      ),
    rates.length
      ? errorTable(model.name, rates, worst)
      : h("p.muted", "Its error rates were not measured."),
  );
}

function errorTable(name, rates, worst) {
  const bar = ({ eer }) => h("div.rate", { "--at": eer / (worst || 1) }, h("b", percent(eer)));
  const columns = [
    ["Audio", (each) => `${sentenceCase(each.condition)}, ${each.seconds} s`, "main"],
    ["Equal error rate", bar, "stretch"],
    ...Object.keys(rates[0].miss).flatMap((rate) => [
      [`Misses at ${share(rate)}`, (each) => percent(each.miss[rate]), "number"],
      ["False accepts", (each) => percent(each.false_accept[rate], 2), "number"],
    ]),
  ];
  return table(`Error rates of ${name}`, columns, rates);
}
