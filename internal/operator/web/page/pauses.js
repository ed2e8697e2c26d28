import {field, pause, resume, scopeOf} from "./actions.js";
import {h} from "./dom.js";
import {button, empty, heading, section, table, when} from "./parts.js";

function submit(event) {
  event.preventDefault();
  pause(Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()])));
}

export async function pauses() {
  return (status) => [
    heading("Pauses"),
    status.pauses.length === 0 ? empty("Nothing is paused.") : table(["Paused", "*Reason", "By", ">Since", ">"], status.pauses, scopeOf,
      (p) => [h("strong", scopeOf(p)), p.reason, p.by, when(p.since), button("Resume", () => resume(p), "small")]),
    section("Pause something", h("form.card.fields", {onsubmit: submit},
      h("label", "Cluster", h("select", {name: "cluster"}, h("option", {value: ""}, "All"), status.clusters.filter((c) => !c.spanning).map((c) => h("option", {value: c.name}, c.name)))),
      field("Namespace", {name: "namespace", placeholder: "All"}), field("Integration", {name: "integration", placeholder: "All"}), h("button.primary", "Pause…"))),
  ];
}
