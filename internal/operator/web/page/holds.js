import {approve} from "./actions.js";
import {get} from "./api.js";
import {h} from "./dom.js";
import {badge, button, commitLink, count, empty, heading, number, pager, route, stepName, table, targetLink, when} from "./parts.js";

export function heldNames({hold}) {
  const more = hold.count - hold.first.length;
  return hold.first.join(", ") + (more > 0 ? ` and ${number(more)} more` : "");
}

export const holdBar = (hold) => h("div.card.bar", {"data-key": hold.commit}, badge("held"),
  h("p", h("strong", count(hold.deletions, "deletion")), hold.critical > 0 && ` (${number(hold.critical)} critical)`, " of the commit ", commitLink(hold.commit), ". Approve it, or revert it to keep them."),
  button("Approve…", () => approve(hold), "primary"));

function limits(budget) {
  const limit = (n) => (n < 0 ? "any number of" : number(n));
  return budget && `One bundle may delete ${limit(budget.objects)} objects, and ${limit(budget.critical)} namespaces, machine pools or external resources.`;
}

export async function holds(commit, values) {
  const all = (await get("status")).holds.filter((hold) => hold.commit.startsWith(commit));
  const pages = await Promise.all(all.map((hold) => get("steps", {heldBy: hold.commit, limit: commit ? 100 : 10, after: values.after})));
  return (status) => [
    heading("Held deletions", h("span.dim", limits(status.budget))),
    all.length === 0 && empty("Nothing is held."),
    all.map((hold, i) => h("section.group", {"data-key": hold.commit}, holdBar(hold),
      table(["Target", "Step", "*Would delete", ">Since"], pages[i].items, (s) => s.target + " " + stepName(s), (s) => [targetLink(s.target), stepName(s), heldNames(s), when(s.since)]),
      commit ? pager("holds", commit, values, pages[i], "step") : pages[i].next && h("p.pager", h("a", {href: route("holds", hold.commit)}, "All " + count(pages[i].total, "step"))))),
  ];
}
