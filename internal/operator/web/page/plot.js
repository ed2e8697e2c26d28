// The time from each recent commit until it was applied, on a logarithmic scale.

import {h} from "./dom.js";
import {duration, empty, route, short, timeToApply} from "./parts.js";

const marks = [0.01, 0.1, 1, 10, 60, 600, 3600, 86400, 864000, 8640000, 864000000];
const [width, height, left, top, bottom] = [560, 170, 52, 10, 148];

export function plot(commits) {
  const points = commits.filter((commit) => commit.applied && commit.targets > 0).reverse();
  if (points.length === 0) return empty("No commit that changed a target has been applied lately.");
  const times = points.map(timeToApply);
  const low = Math.max(0, marks.findLastIndex((mark) => mark * 1.5 <= Math.min(...times)));
  const high = marks.findIndex((mark, i) => i > low && mark >= Math.max(...times));
  const ticks = marks.slice(low, high < 0 ? undefined : high + 1);
  const y = (seconds) => bottom - ((bottom - top) * Math.log(Math.max(seconds, ticks[0] * 1.1) / ticks[0])) / Math.log(ticks.at(-1) / ticks[0]);
  const slot = (width - left) / Math.max(points.length, 12);
  const sorted = times.toSorted((a, b) => a - b);
  return h("div.card.plot",
    h("p", "Median ", h("strong", duration(sorted[sorted.length >> 1])), ", slowest ", h("strong", duration(sorted.at(-1)))),
    h("svg", {viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Time from commit to applied"},
      ticks.map((tick) => h("g", h("line", {x1: left, x2: width, y1: y(tick), y2: y(tick)}), h("text", {x: left - 8, y: y(tick) + 4, "text-anchor": "end"}, duration(tick)))),
      points.map((commit, i) => {
        const own = (Date.parse(commit.applied) - Date.parse(commit.accepted)) / 1000;
        // The list of commits has the same links, so these stay out of the keyboard's way.
        return h("svg:a", {href: route("commits", commit.commit), tabindex: -1},
          h("title", `${short(commit.commit)}: ${duration(times[i])}, of which ${duration(own)} after its bundle came`),
          h("rect", {x: width - slot * (points.length - i - 0.15), width: slot * 0.7, y: y(times[i]), height: bottom - y(times[i]), rx: 2}));
      }),
      h("text", {x: width, y: height - 4, "text-anchor": "end"}, "newest")));
}
