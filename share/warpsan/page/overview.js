// The run as a whole: its verdict, what went unchecked, and what was tried.
"use strict";

const countOf = (severity) => report.findings.filter((finding) => finding.severity === severity).length;

function verdictText() {
  if (report.verdict !== "findings") return report.verdict;
  return counted(countOf("error"), "error") + (report.reasons.length > 0 ? ", incomplete" : "");
}

function headline() {
  if (report.verdict === "clean") return "No errors were found";
  if (report.verdict === "screened") return "Screening on the GPU found no errors";
  if (report.verdict === "incomplete") return "Not everything was checked";
  const found = counted(countOf("error"), "error was found", "errors were found");
  return report.reasons.length > 0 ? `${found}, and not everything was checked` : found;
}

function drawTiles() {
  const tile = (number, one, many, tone) =>
    element(tone && number > 0 ? `li.${tone}` : "li", element("strong", grouped(number)), number === 1 ? one : many);
  return element(
    "ul.tiles",
    tile(countOf("error"), "error", "errors", "error"),
    tile(countOf("note"), "note", "notes", "note"),
    tile(report.launches, "launch", "launches"),
    tile(report.warp_instructions, "warp-instruction", "warp-instructions"),
  );
}

function drawReason(reason) {
  const [sentence, ...rest] = reason.message.split("\n");
  return element(
    "div.stack.reason",
    element(
      "div.callout.incomplete",
      element("span.label", `incomplete[${reason.cause}]`),
      element("p", prose(sentence)),
      rest.length > 0 && element("pre", rest.join("\n")),
      reason.process && reason.process !== report.command && element("p.faint", `process: ${reason.process}`),
    ),
    reason.site && drawSource([reason.site]),
    reason.notes.map((note) => element("p", note)),
    reason.help.map(advice),
  );
}

function explorationFacts(tried) {
  if (!tried) return [["Other schedules", "none; `--schedules N` tries them"]];
  const ran = `${grouped(tried.random_schedules)} at random, ${grouped(tried.aimed_schedules)} aimed at a race`;
  const reruns = tried.auto || tried.schedules > 0;
  return [
    tried.auto && ["Other schedules", "a few where threads contend; `--schedules N` tries more"],
    tried.schedules > 0 && ["Schedules for each launch", grouped(tried.schedules)],
    tried.shards > 1 && ["Shard", `${tried.shard} of ${tried.shards}; \`warpsan report\` merges them`],
    reruns && ["Launches rerun", grouped(tried.launches)],
    tried.fixed_launches > 0 && ["Launches with nothing to reorder", grouped(tried.fixed_launches)],
    reruns && ["Schedules run", ran],
    tried.replay && ["Replayed", `\`${tried.replay}\`, in ${counted(tried.replayed_launches, "launch", "launches")}`],
    ...tried.unexplored.map((message) => ["Not rerun", message]),
    ...tried.over_budget.map((kernel) => ["Too large for the default reruns", `\`${kernel}\``]),
  ];
}

function programStatus(program) {
  if (!program) return "never started";
  return program.signal ? `killed by ${program.signal}` : `exited with status ${program.exit_code}`;
}

function screeningFacts(gpu) {
  return [
    ["Device", "a real GPU screened the launches, and the CPU judged the suspects"],
    ["Launches judged", grouped(gpu.judged_launches)],
    ["Clearances reused", grouped(gpu.reused_clearances)],
    ["Launches with no PTX, run unchecked", grouped(gpu.launches_without_ptx)],
    gpu.provoke && ["Results changed by delays", `${grouped(gpu.changed_results)} of ${grouped(gpu.provoked_launches)}`],
  ];
}

function drawRun(run) {
  const model = run.model === "its" ? "independent thread scheduling" : "lockstep";
  const facts = [
    ["Program", programStatus(run.program)],
    ...(run.gpu ? screeningFacts(run.gpu) : [["Device", `${run.settings.device}, with ${model}`]]),
    run.strict && ["Notes", "reported as errors, by `--strict`"],
    ["Base schedule", `\`--seed ${run.seed}\``],
    run.timing_dependent && ["Timing", "it depended on host threads, so another run may differ"],
    ...(run.gpu ? [] : explorationFacts(run.exploration)),
  ];
  const rows = facts.filter(Boolean).map(([name, value]) => [element("dt", name), element("dd", prose(value))]);
  return element("dl.facts", element("dt", "Command"), element("dd", element("code", run.command)), rows);
}

function drawOverview() {
  const runs = report.runs.length > 0 ? report.runs : [report].filter((run) => run.command);
  const caveat =
    "A pass is no proof. Only the code that this input reached was checked, and only under the schedules above.";
  return element(
    "article",
    element("div.heading", element(`span.label.${report.verdict}`, report.verdict), element("h2", headline())),
    drawTiles(),
    section("What went unchecked", report.reasons.map(drawReason)),
    runs.map((run) => section("What was tried", drawRun(run))),
    runs.length > 0 && element("p.callout", caveat),
  );
}
