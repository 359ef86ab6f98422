#include "report/json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace warpsan::report {
namespace {

using Json = nlohmann::ordered_json;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json number_or_null(u64 number) { return number == 0 ? Json() : Json(number); }
Json json_of(Dim3 position) { return {position.x, position.y, position.z}; }

Json json_of(const Thread& thread) {
  return {{"block", json_of(thread.block)},
          {"thread", json_of(thread.thread)},
          {"warp", thread.warp},
          {"lane", thread.lane}};
}

Json json_of(const Access& access) {
  return {{"type", access.type},
          {"space", access.space},
          {"bytes", access.bytes},
          {"object", access.object},
          {"offset", access.offset}};
}

Json json_of(const ProgramStatus& status) {
  return {{"exit_code", status.exit_code},
          {"signal", status.signal == 0 ? Json() : Json(signal_name(status.signal))}};
}

template <typename T>
Json json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : Json();
}

Json json_of_place(const Frame& frame, const Report& report) {
  return {{"file", text_or_null(report.shown_path(frame))},
          {"line", number_or_null(frame.line)},
          {"column", number_or_null(frame.column)},
          {"function", text_or_null(frame.function)}};
}

Json json_of(const Frame& frame, const Report& report) {
  Json out = json_of_place(frame, report);
  out["library"] = frame.library;
  return out;
}

Json json_of(const Stack& stack, const Report& report) {
  Json frames = Json::array();
  for (const Frame& frame : stack) frames.push_back(json_of(frame, report));
  return frames;
}

Json json_of(const SourceLocation& site, const Report& report) {
  const Frame* blamed = blamed_frame(site);
  Json out = json_of_place(blamed != nullptr ? *blamed : Frame{}, report);
  out["label"] = site.label;
  out["stack"] = json_of(site.stack, report);
  out["host_stack"] = json_of(site.host_stack, report);
  out["ptx"] = site.ptx.empty() ? Json() : Json{{"text", site.ptx}, {"line", number_or_null(site.ptx_line)}};
  out["thread"] = json_of(site.thread);
  out["access"] = json_of(site.access);
  return out;
}

Json json_of(const std::vector<Step>& steps, const Report& report) {
  Json out = Json::array();
  for (const Step& step : steps) {
    out.push_back({{"kind", name_of(step.kind)},
                   {"track", text_or_null(step.track)},
                   {"text", step.text},
                   {"place", step.place == Frame{} ? Json() : json_of(step.place, report)},
                   {"key", step.is_key}});
  }
  return out;
}

Json json_of(const std::vector<Waiter>& waiters) {
  Json out = Json::array();
  for (const Waiter& waiter : waiters) {
    out.push_back({{"block", json_of(waiter.block)},
                   {"warp", waiter.warp},
                   {"lanes", waiter.lanes},
                   {"site", waiter.site},
                   {"awaits", waiter.awaits},
                   {"waits_for", waiter.waits_for}});
  }
  return out;
}

Json json_of(const Rerun& rerun, const Report& report) {
  return {{"launch", rerun.launch},
          {"schedule", rerun.schedule},
          {"token", rerun.token},
          {"needed", rerun.is_needed},
          {"consequence", text_or_null(rerun.consequence)},
          {"story", json_of(rerun.story, report)}};
}

Json json_of(const Finding& finding, const Report& report) {
  Json sites = Json::array();
  for (const SourceLocation& site : finding.sites) sites.push_back(json_of(site, report));
  return {{"kind", name_of(finding.kind)},
          {"severity", name_of(finding.severity)},
          {"kernel", finding.kernel},
          {"message", finding.message},
          {"count", finding.count},
          {"other_kernels", finding.other_kernels},
          {"conflict", text_or_null(finding.conflict)},
          {"within", text_or_null(finding.within)},
          {"advisory", finding.is_advisory},
          {"promoted", finding.is_promoted},
          {"sites", sites},
          {"notes", finding.notes},
          {"help", finding.help},
          {"process", finding.process},
          {"run", report.runs.empty() ? Json() : Json(finding.run)},
          {"timeline", json_of(finding.timeline, report)},
          {"waiters", json_of(finding.waiters)},
          {"rerun", finding.rerun ? json_of(*finding.rerun, report) : Json()}};
}

Json json_of(const Gap& gap, const Report& report) {
  return {{"cause", name_of(gap.cause)},
          {"message", gap.message},
          {"site", gap.site ? json_of(*gap.site, report) : Json()},
          {"notes", gap.notes},
          {"help", gap.help},
          {"process", text_or_null(gap.process)}};
}

// Those that can change a result, but for the ones with a field at the top.
Json json_of(const Settings& settings) {
  return {{"device", fmt::format("sm_{}", settings.architecture)},
          {"sms", number_or_null(settings.multiprocessors)},
          {"device_memory", number_or_null(settings.memory_bytes)},
          {"max_steps", settings.max_steps},
          {"kernel_name", settings.selection.kernels},
          {"kernel_name_exclude", settings.selection.excluded_kernels},
          {"launch_skip", settings.selection.skip},
          {"launch_count", settings.selection.count},
          {"model_chosen", settings.is_model_chosen},
          {"checks", settings.has_checks},
          {"random_walks", settings.walks_at_random}};
}

Json json_of_exploration(const Report& report) {
  const Settings& settings = report.settings;
  if (!settings.explores() && settings.shards == 1) return {};
  const Exploration& tried = report.totals.exploration;
  return {{"schedules", settings.schedules},
          {"auto", settings.auto_schedules},
          {"shard", settings.shard},
          {"shards", settings.shards},
          {"folder", settings.shards == 1 ? Json() : Json(report.folder.string())},
          {"replay", text_or_null(settings.replay)},
          {"launches", tried.launches},
          {"fixed_launches", tried.fixed_launches},
          {"random_schedules", tried.random_schedules},
          {"aimed_schedules", tried.aimed_schedules},
          {"replayed_launches", tried.replayed_launches},
          {"fingerprint", fmt::format("{:016x}", tried.fingerprint)},
          {"unexplored", report.unexplored},
          {"over_budget", report.over_budget}};
}

Json json_of_screening(const Report& report) {
  const GpuSettings& settings = report.settings.gpu;
  if (!settings.is_on) return {};
  const Screening& done = report.totals.screening;
  return {{"provoke", settings.provokes},
          {"stuck_seconds", settings.stuck_seconds},
          {"judge_seconds", settings.judge_seconds},
          {"launches_without_ptx", done.launches_without_ptx},
          {"judged_launches", done.judged_launches},
          {"reused_clearances", done.reused_clearances},
          {"provoked_launches", done.provoked_launches},
          {"changed_results", done.changed_results}};
}

Json json_of_run(const Report& run) {
  Json suppressions = Json::array();
  for (const auto& [rule, matched] : run.suppressions)
    suppressions.push_back({{"rule", rule}, {"matched", matched}});
  return {{"command", text_or_null(run.command)},
          {"program", json_of(run.program)},
          {"model", name_of(run.settings.model)},
          {"strict", run.settings.strict},
          {"seed", run.settings.seed},
          {"settings", json_of(run.settings)},
          {"launches", run.totals.launches},
          {"unchecked_launches", run.totals.unchecked_launches},
          {"warp_instructions", run.totals.warp_instructions},
          {"timing_dependent", run.totals.timing_dependent},
          {"exploration", json_of_exploration(run)},
          {"gpu", json_of_screening(run)},
          {"suppressions", suppressions}};
}

}  // namespace

std::string render_json(const Report& report, JsonLayout layout) {
  Json gaps = Json::array();
  for (const Gap& gap : report.gaps) gaps.push_back(json_of(gap, report));
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(json_of(finding, report));
  Json runs = Json::array();
  for (const Report& run : report.runs) runs.push_back(json_of_run(run));

  Json out{{"format", kJsonFormat}, {"verdict", name_of(report.verdict())}, {"reasons", gaps}};
  out.update(json_of_run(report));
  out["runs"] = std::move(runs);
  out["findings"] = std::move(findings);  // last, so that a truncated report keeps some
  return out.dump(layout == JsonLayout::kIndented ? 2 : -1, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

}  // namespace warpsan::report
