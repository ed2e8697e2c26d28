import {discard, replay} from "./actions.js";
import {get} from "./api.js";
import {h} from "./dom.js";
import {badge, button, commitLink, count, empty, fileLink, heading, number, pager, route, stepName, table, targetLink, when} from "./parts.js";
import {orderFor} from "./targets.js";

export async function letters(cause, values) {
  if (cause) return ofCause(cause, values);
  const causes = await get("dead-letters/causes", {limit: 30});
  const more = causes.total - causes.items.length;
  return (status) => [
    heading("Dead letters", causes.total > 1 && button("Replay all", () => replay({all: true}))),
    causes.total === 0 && empty("There are none.", status.discarded > 0 && ` ${count(status.discarded, "discarded one")} can be found under Targets.`),
    causes.items.map((c) => h("section.group", {"data-key": c.cause},
      bar(c.cause, c.count, c.count === 1 ? c.first[0].error : c.text),
      list(status, c.first),
      c.count > c.first.length && h("p.pager", h("a", {href: route("dead-letters", c.cause)}, "All " + number(c.count))))),
    more > 0 && h("p.pager.dim", "and " + count(more, "rarer cause")),
  ];
}

async function ofCause(cause, values) {
  const page = await get("dead-letters", {cause, limit: 100, after: values.after});
  return (status) => [
    heading("Dead letters of one cause", h("a", {href: route("dead-letters")}, "All causes")),
    page.items.length === 0 ? empty("None is left.") : h("section.group", bar(cause, page.total, page.items[0].causeText), list(status, page.items), pager("dead-letters", cause, values, page, "dead letter")),
  ];
}

const bar = (cause, n, text) => h("div.card.bar", badge("dead", number(n)), h("pre", text),
  button("Discard", () => discard({cause}, n)), button(n === 1 ? "Replay" : `Replay ${number(n)}`, () => replay({cause}), "primary"));

const list = (status, steps) => table(["Target", "Step", "*File", "Commit", ">Since", ">"], steps, (s) => s.target + " " + stepName(s), (s) => [
  targetLink(s.target), stepName(s), s.files[0] && fileLink(status, s.files[0]), commitLink(s.commit), when(s.since),
  steps.length > 1 && button("Replay", () => replay(orderFor(s)), "small"),
]);
