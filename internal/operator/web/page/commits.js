import {get} from "./api.js";
import {h} from "./dom.js";
import {holdBar, heldNames} from "./holds.js";
import {badge, byline, commitLink, count, duration, empty, hasCommits, heading, inRepository, pager, progress, section, short, stepTable, table, timeToApply, toneOf, when} from "./parts.js";

export async function commits(name, values) {
  if (name) return commit(name);
  const page = await get("commits", {limit: 25, after: values.after});
  const described = page.items.some(byline);
  const headings = described ? ["*Subject", "Verdict", "Targets done"] : ["Verdict", "*Targets done"];
  return () => [
    heading("Commits"),
    page.total === 0 ? empty("No bundle has been accepted yet.") : [
      table(["Commit", ...headings, ">Commit to applied", ">Accepted"], page.items, (c) => c.number, (c) => [
        commitLink(c.commit),
        ...(described ? [byline(c)] : []),
        [badge(c.outcome), c.heldDeletions > 0 && h("span.dim", ` ${count(c.heldDeletions, "deletion")} held`)],
        c.targets ? progress(c) : h("span.dim", "It changes no target"),
        c.applied && c.targets ? duration(timeToApply(c)) : h("span.dim", "–"),
        when(c.accepted),
      ]),
      pager("commits", "", values, page, "commit"),
    ],
  ];
}

const meanings = {
  unseen: "No bundle of it has come. This page follows it once one does.",
  applying: "Workers are at it.",
  blocked: "All that is left is paused, quarantined or held.",
  failed: "The rest has settled, and a step is dead or a file is unreadable.",
  applied: "Every target that it changed is at it, or newer.",
};

async function commit(name) {
  const verdict = await get("commits/" + encodeURIComponent(name));
  const meaning = verdict.sourceError ? "The source's bundle was refused: " + verdict.sourceError
    : verdict.rolledBackTo ? ["The fleet was rolled back to ", commitLink(verdict.rolledBackTo), "."] : meanings[verdict.outcome];
  const more = verdict.behindTotal - verdict.behind.length;
  const moreWarnings = verdict.warningsTotal - verdict.warnings.length;
  return (status) => [
    heading("Commit " + short(verdict.commit), hasCommits(status) && inRepository(status, "commit/" + verdict.commit, verdict.commit)),
    byline(verdict) && h("p.byline", byline(verdict)),
    h("div.card.summary." + toneOf(verdict.outcome),
      h("p", badge(verdict.outcome), " ", meaning, verdict.via && [" It came in the bundle of ", commitLink(verdict.via), "."], verdict.applied && [" That was ", when(verdict.applied), "."]),
      verdict.targets > 0 && progress(verdict)),
    verdict.holds.map(holdBar),
    verdict.unreadable && section("Unreadable records", h("ul.card.lines", verdict.unreadable.map((record) => h("li", record.error)))),
    verdict.problems.length > 0 && section("Unreadable files", h("ul.card.lines", verdict.problems.map((problem) => h("li", problem.error)))),
    verdict.fileWarnings && section("Warnings about files", h("ul.card.lines", verdict.fileWarnings.map((warning) => h("li", warning.error)))),
    verdict.behind.length > 0 && section("Behind", stepTable(verdict.behind, (step) => (step.hold && step.phase === "waiting" ? "deleting " + heldNames(step) : step.error)),
      more > 0 && h("p.pager.dim", "and " + count(more, "more step"))),
    verdict.warnings.length > 0 && section("Warnings", h("ul.card.lines", verdict.warnings.map((warning) => h("li", `${warning.target} ${warning.integration}: ${warning.text}`))),
      moreWarnings > 0 && h("p.pager.dim", "and " + count(moreWarnings, "more warning"))),
  ];
}
