import {pause, replay, resume, resync, scopeOf} from "./actions.js";
import {get} from "./api.js";
import {h} from "./dom.js";
import {badge, button, commitLink, count, empty, fileLink, heading, pager, reason, route, section, stepBadge, stepName, table, targetLink, when} from "./parts.js";

const states = [
  ["", "Any state"], ["dead,paused,parked,retrying,waiting,pending", "Not done"],
  ...["dead", "retrying", "waiting", "pending", "parked", "paused"].map((phase) => [phase, phase[0].toUpperCase() + phase.slice(1)]),
];

export async function targets(name, values) {
  if (name) return target(name);
  const page = await get("targets", {...values, limit: 100});
  // Typing replaces the address, so that Back does not go letter by letter.
  const filter = (event) => {
    event.preventDefault();
    location.replace(route("targets", "", Object.fromEntries(new FormData(event.currentTarget))));
  };
  const select = (field, label, options) => h("select", {name: field, "aria-label": label, "data-follows": true},
    options.map(([value, text]) => h("option", {value, selected: value === (values[field] ?? "")}, text)));
  return (status) => [
    heading("Targets", status.clusters.some((c) => c.name === values.cluster && !c.spanning) && pauseButton(status, {cluster: values.cluster})),
    h("form.filters", {role: "search", oninput: filter, onsubmit: filter, "data-key": "filters"},
      h("input", {id: "search", type: "search", name: "search", value: values.search ?? "", placeholder: "Search by name (press /)", "aria-label": "Search by name", autocomplete: "off", "data-follows": true}),
      select("cluster", "Cluster", [["", "All clusters"], ...status.clusters.map((c) => [c.name, c.name])]),
      select("phase", "State", states)),
    page.total === 0 ? empty(status.targets ? "No target matches." : "The bundle has no targets.") : [
      table(["Target", "State", "*Why", ">Steps", "Commit", ">Last run"], page.items, (t) => t.target,
        (t) => [targetLink(t.target), badge(t.phase), reason(t.error), String(t.steps), commitLink(t.commit), when(t.ran)]),
      pager("targets", "", values, page, "target"),
    ],
  ];
}

function pauseButton(status, selector) {
  const paused = status.pauses.some((p) => scopeOf(p) === scopeOf(selector));
  const what = selector.cluster && !selector.namespace ? " the cluster" : "";
  return paused ? button("Resume" + what, () => resume(selector)) : button("Pause" + what, () => pause(selector));
}

async function target(name) {
  const found = await get("targets/" + encodeURIComponent(name));
  const {cluster, namespace} = found.steps[0] ?? {cluster: name};
  const selector = cluster ? {cluster, namespace} : {target: name};
  return (status) => [
    heading(found.target, found.worker && badge("running", "running on " + found.worker), button("Resync", () => resync(selector)), pauseButton(status, selector)),
    section("Steps", found.steps.length === 0 ? empty("It has no steps outside its namespaces.") : h("div.card.steps", found.steps.map((s) => step(status, s)))),
    section("Recent actions", found.recent.length === 0 ? empty("Nothing has had to be written.") :
      table(["When", "Commit", "Step", "*Action"], found.recent.toReversed(), (a) => [a.at, a.verb, a.kind, a.name].join(), (a) => [when(a.at), commitLink(a.commit), a.step, action(a)])),
  ];
}

const action = (a) => [`${a.verb} ${a.kind}/${a.name}`, a.detail && h("span.dim", ` (${a.detail})`)];

// orderFor picks one step's dead letter.
export const orderFor = (s) => ({target: s.target, integration: s.integration});

function step(status, s) {
  return h("article", {"data-key": stepName(s)},
    h("div.row", stepBadge(s), h("h3", stepName(s)),
      h("span.dim", "changed by ", commitLink(s.commit), s.ran && [", ran ", when(s.ran)], s.attempts > 0 && ", " + count(s.attempts, "attempt"), s.due && [", next ", when(s.due)]),
      s.phase === "dead" && button("Replay", () => replay(orderFor(s)), "primary"),
      s.hold && h("a.button", {href: route("holds", s.hold.commit)}, "Review the hold")),
    s.error && h("pre", s.error),
    (s.notes ?? []).map((note) => h("p.note", note)),
    (s.planned ?? []).map((a) => h("p.note", "would ", action(a))),
    h("p.files", s.files.map((file) => fileLink(status, file))));
}
