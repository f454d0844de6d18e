// A run's result: the checked text with its citations, and everything that it does not claim.

import { address, h, icon } from "./dom.js";
import { count, exact, gradeMeter, place, scriptedTag, statusTag, titleOf, words } from "./format.js";
import { evidenceList } from "./source.js";

const CLOSEST = 3;
const CLOSE = 0.05; // under this score, a passage is only the least unrelated
const YES_OR_NO = new Map([["yes", "Yes"], ["no", "No"]]);
const WRITES = {
  done: ["good", "check", "Done"],
  already_done: ["good", "check", "Already done, so not sent again"],
  unknown: ["warn", "warning", "It may or may not have happened"],
  failed: ["bad", "cross", "Failed"],
  conflict: ["bad", "cross", "Not sent: it conflicts with an earlier write"],
};
const STANDINGS = { met: ["good", "check"], failed: ["bad", "cross"], unknown: ["warn", "open"] };

export function answerView(run, panel) {
  const { result } = run;
  const ranked = (items) => evidenceList(items, run, panel, (item) => item.score);
  if (run.request.mode === "search") {
    const found = result.evidence.length ? ranked(result.evidence) : h("p.muted", "Nothing was found.");
    return [h("header", statusTag("searched"), count(result.evidence.length, "result")), found, shortfalls(result)];
  }
  const close = result.evidence.slice(0, CLOSEST).filter((item) => item.score == null || item.score >= CLOSE);
  const closest = result.status === "unanswered" && result.escalate ? close : [];
  const cancelled = result.stop_reason === "cancelled";
  const greeting = result.status === "unanswered" && !result.escalate && !cancelled;
  const saidNothing = cancelled && result.status === "unanswered" && !result.writes.length;
  return [
    h(
      "header",
      !greeting && statusTag(cancelled ? "cancelled" : result.status),
      scriptedTag(run.request.planner),
      result.escalate && !cancelled && h("span.muted", "A person should take this over"),
      result.claims.length > 0 && confidence(result.confidence),
    ),
    result.short_answer && h("p.short", { dir: "auto" }, YES_OR_NO.get(result.short_answer) ?? result.short_answer),
    h(".text", lines(saidNothing ? ["Stopped before it answered."] : cited(run, panel))),
    citationList(run, panel),
    part("Matches", result.matches.slice(0, 5).map((match) => matchRow(match, run, panel))),
    writesView(result),
    part("Withheld", result.claims.filter((claim) => claim.withheld).map((claim) => withheldRow(claim, run, panel))),
    !cancelled && shortfalls(result),
    closest.length > 0 && h("section", h("h3", "Closest evidence"), ranked(closest)),
  ];
}

export function writesView(result) {
  const row = (write) => {
    const [tone, sign, said] = WRITES[write.outcome] ?? ["warn", "warning", words(write.outcome)];
    return mark(tone, sign, h("code", `${write.tool} ${exact(write.arguments)}`), said);
  };
  return part("Writes", result.writes.map(row));
}

function confidence({ grade, probability, calibrated }) {
  const title = calibrated
    ? "The estimated chance that the answer is right, fitted on outcomes like this one"
    : "A rough estimate: it was not fitted on outcomes like this one";
  const rough = probability != null && !calibrated && h("span.muted", "uncalibrated");
  return h("span.confidence", { title }, h("span.muted", "Confidence"), gradeMeter(grade, probability), rough);
}

/** Only the markers that follow a claim become buttons. A "[2]" within a claim is the document's own text. */
function cited(run, panel) {
  const { text, claims } = run.result;
  const parts = [];
  let position = 0;
  for (const claim of claims.filter((claim) => !claim.withheld && claim.citations.length)) {
    const written = `${claim.text} ${claim.citations.map((number) => `[${number}]`).join("")}`;
    const found = text.indexOf(written, position);
    if (found < 0) continue;
    parts.push(text.slice(position, found + claim.text.length), markers(claim, run, panel));
    position = found + written.length;
  }
  return [...parts, text.slice(position)];
}

/** A paragraph for each line. Lists hang, and tables and code keep their columns, but all of it stays text. */
function lines(parts) {
  const split = [[]];
  for (const part of parts) {
    const [first, ...rest] = typeof part === "string" ? part.split("\n") : [part];
    split.at(-1).push(first);
    split.push(...rest.map((text) => [text]));
  }
  let fenced = false;
  return split.map((line) => {
    const opening = String(line[0]);
    const fence = opening.startsWith("```");
    const fixed = fenced || fence || opening.startsWith("|");
    fenced = fenced !== fence;
    return h(fixed ? "p.fixed" : /^([-*]|\d+\.) /.test(opening) ? "p.listed" : "p", { dir: "auto" }, line);
  });
}

function markers(claim, run, panel) {
  const citations = run.result.citations.filter((citation) => claim.citations.includes(citation.number));
  const marker = (citation) => {
    const about = { "aria-label": `Citation ${citation.number}`, title: place(citation) };
    return panel.link("cite", run, { citation }, about, citation.number);
  };
  return h("span.markers", "\u2060", citations.map(marker));
}

export function standingCitations({ claims = [], citations = [] }) {
  const used = new Set(claims.filter((claim) => !claim.withheld).flatMap((claim) => claim.citations));
  return citations.filter((citation) => used.has(citation.number));
}

function citationList(run, panel) {
  const row = (citation) => {
    const item = run.evidence.get(citation.evidence);
    const name = citation.doc_id == null ? citation.source : titleOf(item ?? citation);
    const where = citation.doc_id == null ? citation.field : place(citation);
    const content = [h("span.cite", citation.number), h("span.clip", name), h("code.clip.muted", where)];
    const stale = item?.stale && h("span.tag", "stale");
    return h("li", panel.link("item", run, { citation }, content, stale), citation.url && address(citation.url));
  };
  const citations = standingCitations(run.result);
  return citations.length > 0 && h("ol.citations", { "aria-label": "Sources" }, citations.map(row));
}

function withheldRow(claim, run, panel) {
  const problems = claim.problems.map((problem) => problem.replace(`"${claim.text}" is`, "It is"));
  const why = problems.join(" ") || "An unconfirmed guess: confidence in it is too low.";
  return mark("bad", "cross", [claim.text, markers(claim, run, panel)], why);
}

function matchRow(match, run, panel) {
  const standing = ([constraint, found]) => {
    const [tone, sign] = STANDINGS[found];
    return h(`span.standing.${tone}`, icon(sign), `${constraint}: ${found}`);
  };
  const title = panel.link("link", run, { handle: match.evidence }, match.title || match.doc_id || match.evidence);
  return h("li.match", title, Object.entries(match.constraints).map(standing));
}

function shortfalls({ gaps, errors }) {
  const untold = errors.filter((error) => gaps.every((gap) => gap.reason !== error));
  return [
    part("Gaps", gaps.map((gap) => mark("warn", "open", gap.need, gap.reason))),
    part("Failures", untold.map((error) => mark("bad", "warning", error))),
  ];
}

function part(title, rows) {
  return rows.length > 0 && h("section", { role: "group", "aria-label": title }, h("h3", title), h("ul.marks", rows));
}

function mark(tone, sign, text, detail) {
  const said = h("div", h("p", { dir: "auto" }, text), detail && h("p.muted", detail));
  return h("li", h(`span.${tone}`, icon(sign)), said);
}
