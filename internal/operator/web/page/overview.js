// At a glance: is the newest commit everywhere, and if not, what is in the way?

import {scopeOf} from "./actions.js";
import {get} from "./api.js";
import {h} from "./dom.js";
import {badge, byline, commitLink, count, duration, empty, number, progress, route, section, short, stepTable, table, toneOf, when} from "./parts.js";
import {plot} from "./plot.js";

const unsettled = ["dead", "paused", "parked", "retrying", "waiting", "pending"];

export async function overview() {
  const [commits, stuck] = await Promise.all([get("commits", {limit: 30}), get("steps", {phase: unsettled.join(), limit: 5})]);
  return (status) => [
    summary(status, commits.items[0]),
    obstacles(status, stuck),
    section("Clusters", status.clusters.length ? h("div.tiles", tiles(status)) : empty("The bundle has no targets.")),
    h("div.columns", section("Commit to applied", plot(commits.items)), section("Backlog and workers", backlog(status), workers(status))),
  ];
}

function summary(status, newest) {
  if (!newest) return h("div.card.summary.warn", h("h1", "No bundle has been accepted yet"));
  const behind = unsettled.reduce((sum, phase) => sum + status.steps[phase], 0);
  const commit = short(newest.commit);
  const [tone, title] =
    newest.outcome !== "applied" ? [toneOf(newest.outcome), `${commit} ${{applying: "is on its way", blocked: "is blocked", failed: "has failed"}[newest.outcome]}`]
    : behind > 0 ? ["warn", `${commit} is applied, but ${count(behind, "other step")} ${behind === 1 ? "is" : "are"} not done`]
    : status.sourceError || status.problems.length ? ["warn", `${commit} is applied, but not all that the source has`]
    : ["good", `${commit} ${status.dryRun ? "has been planned" : "is"} everywhere`];
  return h("div.card.summary." + tone,
    h("div", h("h1", title), byline(newest) && h("p", byline(newest)), h("p.dim", "The newest commit, ", commitLink(newest.commit), ", came ", when(newest.accepted),
      `. The fleet has ${count(status.targets, "target")} on ${count(status.clusters.filter((c) => !c.spanning).length, "cluster")}.`)),
    newest.targets > 0 && progress(newest));
}

function obstacles(status, stuck) {
  const line = (word, text, href, link) => h("li", badge(word, {dead: "dead", failed: "error"}[word]), h("span", text), href && h("a", {href}, link));
  const quarantined = status.clusters.filter((c) => c.quarantine);
  const lines = [
    status.sourceError && line("failed", "The source's bundle is not accepted: " + status.sourceError),
    !status.leader && line("failed", "No producer leads, so new bundles are not read."),
    !status.workers.length && line("failed", "No worker is running."),
    status.problems.slice(0, 3).map((problem) => line("failed", problem.error)),
    (status.unreadable ?? []).slice(0, 3).map((record) => line("failed", record.error)),
    status.problems.length > 3 && line("failed", `${count(status.problems.length + (status.moreProblems ?? 0) - 3, "more file")} cannot be read.`, route("commits", status.bundle.commit), "List"),
    status.steps.dead > 0 && line("dead", count(status.steps.dead, "dead letter"), route("dead-letters"), "Replay"),
    status.holds.map((hold) => line("held", `${count(hold.deletions, "deletion")}, as ${short(hold.commit)} is over the deletion budget`, route("holds"), "Review")),
    quarantined.slice(0, 3).map((c) => line("quarantined", `${c.name}: ${c.quarantine}`, route("targets", "", {cluster: c.name}), "Targets")),
    quarantined.length > 3 && line("quarantined", count(quarantined.length - 3, "more cluster"), route("targets", "", {phase: "parked"}), "Targets"),
    status.pauses.slice(0, 3).map((pause) => line("paused", `${scopeOf(pause)}: ${pause.reason || "no reason was given"}`, route("pauses"), "Resume")),
    status.pauses.length > 3 && line("paused", count(status.pauses.length - 3, "more pause"), route("pauses"), "List"),
  ].flat().filter(Boolean);
  if (lines.length) return section("In the way", h("ul.card.lines", lines));
  return stuck.total > 0 && section("Under way", stepTable(stuck.items),
    h("p.pager", h("a", {href: route("targets", "", {phase: unsettled.join()})}, "All targets that are not done")));
}

function tiles(status) {
  const isPaused = (c) => status.pauses.some((p) => ["everything", "cluster " + c.name].includes(scopeOf(p)));
  const trouble = (c) => (c.quarantine ? "quarantined" : c.steps.dead ? "dead" : c.heldDeletions ? "held" : isPaused(c) ? "paused" : unsettled.find((phase) => c.steps[phase]) ?? "done");
  const rank = (c) => ["bad", "warn", "busy", "good"].indexOf(toneOf(trouble(c)));
  const titles = {saas: "SaaS deploys", external: "External resources"};
  return status.clusters.toSorted((a, b) => rank(a) - rank(b)).map((c) => {
    const phases = unsettled.filter((phase) => c.steps[phase]).map((phase) => `${number(c.steps[phase])} ${phase}`);
    const queued = c.backlog.hi + c.backlog.lo;
    return h("a.card.tile." + toneOf(trouble(c)), {href: route("targets", "", {cluster: c.name}), "data-key": c.name},
      h("strong", (c.spanning && titles[c.name]) || c.name),
      h("span.state", c.quarantine ? "quarantined" : phases.join(", ") || (isPaused(c) ? "paused" : "up to date")),
      c.heldDeletions > 0 && h("span.state", count(c.heldDeletions, "deletion"), " held"),
      h("span.dim", count(c.targets, "target"), queued > 0 && `, ${number(queued)} queued`));
  });
}

function backlog(status) {
  const oldest = Math.max(status.oldestItemSeconds.hi, status.oldestItemSeconds.lo);
  const sum = (field) => status.workers.reduce((total, worker) => total + worker[field], 0);
  return h("dl.card.figures", [
    ["Changes queued", number(status.backlog.hi)], ["Resyncs queued", number(status.backlog.lo)],
    ["Oldest", oldest ? duration(oldest) : "–"], ["Slots busy", `${sum("busy")} / ${sum("slots")}`],
  ].map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

function workers(status) {
  return status.workers.length > 0 && table(["*Worker", "Serves", ">Busy", ">Started"], status.workers, (worker) => worker.id,
    (worker) => [h("span", {title: "Version " + worker.version}, worker.id), worker.scope || "all", `${worker.busy} / ${worker.slots}`, when(worker.started)]);
}
