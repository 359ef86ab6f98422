#include "report/json_reader.h"

#include <charconv>
#include <csignal>

#include "report/json.h"
#include "report/json_field.h"
#include "support/devices.h"

namespace warpsan::report {
namespace {

// The enumerators count from 0, and `name_of` gives "unknown" for the first number past them.
template <typename Enum>
Enum read_name(const JsonField& field) {
  const std::string name = field.text();
  for (u8 number = 0;; ++number) {
    const std::string_view known = name_of(static_cast<Enum>(number));
    field.require(known != "unknown", "a name that this warpsan knows");
    if (known == name) return static_cast<Enum>(number);
  }
}

template <typename Enum>
Enum read_name_up_to(const JsonField& field, Enum last) {
  const std::string name = field.text();
  u8 number = 0;
  while (number <= static_cast<u8>(last) && name_of(static_cast<Enum>(number)) != name) ++number;
  field.require(number <= static_cast<u8>(last), "a name that this warpsan knows");
  return static_cast<Enum>(number);
}

u32 read_index(const JsonField& field, size_t size) {
  const u32 index = field.number<u32>();
  field.require(index < size, "in range");
  return index;
}

SourceLocation read_site(const JsonField& field) {
  SourceLocation site{.label = field["label"].text(),
                      .stack = field["stack"].each(read_frame),
                      .host_stack = field["host_stack"].each(read_frame)};
  if (const JsonField ptx = field["ptx"]; !ptx.is_null()) {
    site.ptx = ptx["text"].text();
    site.ptx_line = ptx["line"].number_or_zero<u32>();
  }
  if (const JsonField thread = field["thread"]; !thread.is_null()) {
    site.thread = Thread{.block = read_position(thread["block"]),
                         .thread = read_position(thread["thread"]),
                         .warp = thread["warp"].number<u32>(),
                         .lane = thread["lane"].number<u32>()};
  }
  if (const JsonField access = field["access"]; !access.is_null()) {
    site.access = Access{.type = access["type"].text(),
                         .space = access["space"].text(),
                         .bytes = access["bytes"].number<u64>(),
                         .object = access["object"].text(),
                         .offset = access["offset"].number<s64>()};
  }
  return site;
}

Step read_step(const JsonField& field) {
  return {.kind = read_name_up_to(field["kind"], Step::Kind::kFault),
          .track = field["track"].text_or_empty(),
          .text = field["text"].text(),
          .place = field["place"].is_null() ? Frame{} : read_frame(field["place"]),
          .is_key = field["key"].flag()};
}

std::vector<Waiter> read_waiters(const JsonField& list, size_t sites) {
  const size_t waiters = list.each(&JsonField::is_null).size();
  return list.each([&](const JsonField& field) {
    return Waiter{.block = read_position(field["block"]),
                  .warp = field["warp"].number<u32>(),
                  .lanes = field["lanes"].number<u32>(),
                  .site = read_index(field["site"], sites),
                  .awaits = field["awaits"].text(),
                  .waits_for = field["waits_for"].each(
                      [&](const JsonField& other) { return read_index(other, waiters); })};
  });
}

Rerun read_rerun(const JsonField& field) {
  return {.launch = field["launch"].number<u64>(),
          .schedule = field["schedule"].number<u64>(),
          .token = field["token"].text(),
          .is_needed = field["needed"].flag(),
          .consequence = field["consequence"].text_or_empty(),
          .story = field["story"].each(read_step)};
}

// Empty if the list is absent.
std::set<std::string> read_names(const JsonField& owner, const char* key) {
  if (!owner.has(key)) return {};
  const std::vector<std::string> names = owner[key].each(&JsonField::text);
  return {names.begin(), names.end()};
}

Finding read_finding(const JsonField& field, size_t runs) {
  Finding finding{.kind = read_name<Kind>(field["kind"]),
                  .severity = read_name_up_to(field["severity"], Severity::kNote),
                  .kernel = field["kernel"].text(),
                  .message = field["message"].text(),
                  .count = field["count"].number<u64>(),
                  .sites = field["sites"].each(read_site),
                  .notes = field["notes"].each(&JsonField::text),
                  .help = field["help"].each(&JsonField::text),
                  .process = field["process"].text(),
                  .timeline = field["timeline"].each(read_step),
                  .conflict = field.has("conflict") ? field["conflict"].text() : "",
                  .within = field.has("within") ? field["within"].text() : "",
                  .other_kernels = read_names(field, "other_kernels"),
                  .is_advisory = field.has("advisory") && field["advisory"].flag(),
                  .is_promoted = field.has("promoted") && field["promoted"].flag()};
  finding.waiters = read_waiters(field["waiters"], finding.sites.size());
  if (!field["rerun"].is_null()) finding.rerun = read_rerun(field["rerun"]);
  if (runs > 0) finding.run = read_index(field["run"], runs);
  return finding;
}

Gap read_gap(const JsonField& field) {
  Gap gap{.cause = read_name<Gap::Cause>(field["cause"]),
          .message = field["message"].text(),
          .help = field["help"].each(&JsonField::text),
          .notes = field["notes"].each(&JsonField::text),
          .process = field["process"].text_or_empty()};
  if (!field["site"].is_null()) gap.site = read_site(field["site"]);
  return gap;
}

ProgramStatus read_status(const JsonField& field) {
  ProgramStatus status{.exit_code = field["exit_code"].number<u8>()};
  if (const JsonField signal = field["signal"]; !signal.is_null()) {
    status.signal = 1;
    while (status.signal < NSIG && signal_name(status.signal) != signal.text()) ++status.signal;
    signal.require(status.signal < NSIG, "a signal");
  }
  return status;
}

u32 read_device(const JsonField& field) {
  const auto found = std::ranges::find(kKnownDevices, field.text(), [](const KnownDevice& device) {
    return fmt::format("sm_{}", device.architecture);
  });
  field.require(found != kKnownDevices.end(), "a device that this warpsan knows");
  return found->architecture;
}

Settings read_settings(const JsonField& run) {
  const JsonField field = run["settings"];
  return {.model = read_name_up_to(run["model"], Model::kLockstep),
          .is_model_chosen = field["model_chosen"].flag(),
          .architecture = read_device(field["device"]),
          .multiprocessors = field["sms"].number_or_zero<u32>(),
          .memory_bytes = field["device_memory"].number_or_zero<u64>(),
          .strict = run["strict"].flag(),
          .has_checks = field["checks"].flag(),
          .selection = {.kernels = field["kernel_name"].each(&JsonField::text),
                        .excluded_kernels = field["kernel_name_exclude"].each(&JsonField::text),
                        .skip = field["launch_skip"].number<u64>(),
                        .count = field["launch_count"].number<u64>()},
          .seed = run["seed"].number<u64>(),
          .walks_at_random = field["random_walks"].flag(),
          .max_steps = field["max_steps"].number<u64>()};
}

u64 read_fingerprint(const JsonField& field) {
  const std::string digits = field.text();
  u64 fingerprint = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), fingerprint, 16);
  field.require(fmt::format("{:016x}", fingerprint) == digits, "16 hexadecimal digits");
  return fingerprint;
}

void read_exploration(const JsonField& field, Report& run) {
  Settings& settings = run.settings;
  settings.schedules = field["schedules"].number<u64>();
  settings.auto_schedules = field.has("auto") && field["auto"].flag();
  settings.shard = field["shard"].number<u32>();
  settings.shards = field["shards"].number<u32>();
  field["shard"].require(settings.shard >= 1 && settings.shard <= settings.shards, "from 1 to `shards`");
  settings.replay = field["replay"].text_or_empty();
  run.folder = field["folder"].text_or_empty();
  run.totals.exploration = {.launches = field["launches"].number<u64>(),
                            .fixed_launches = field["fixed_launches"].number<u64>(),
                            .random_schedules = field["random_schedules"].number<u64>(),
                            .aimed_schedules = field["aimed_schedules"].number<u64>(),
                            .replayed_launches = field["replayed_launches"].number<u64>(),
                            .fingerprint = read_fingerprint(field["fingerprint"])};
  const std::vector<std::string> unexplored = field["unexplored"].each(&JsonField::text);
  run.unexplored = {unexplored.begin(), unexplored.end()};
  run.over_budget = read_names(field, "over_budget");
}

void read_screening(const JsonField& field, Report& run) {
  run.settings.gpu = {.is_on = true,
                      .provokes = field["provoke"].flag(),
                      .stuck_seconds = field["stuck_seconds"].number<u32>(),
                      .judge_seconds = field["judge_seconds"].number<u32>()};
  run.totals.screening = {.launches_without_ptx = field["launches_without_ptx"].number<u64>(),
                          .judged_launches = field["judged_launches"].number<u64>(),
                          .reused_clearances = field["reused_clearances"].number<u64>(),
                          .provoked_launches = field["provoked_launches"].number<u64>(),
                          .changed_results = field["changed_results"].number<u64>()};
}

Report read_run(const JsonField& field) {
  Report run{.command = field["command"].text_or_empty(),
             .settings = read_settings(field),
             .totals = {.launches = field["launches"].number<u64>(),
                        .unchecked_launches = field["unchecked_launches"].number<u64>(),
                        .warp_instructions = field["warp_instructions"].number<u64>(),
                        .timing_dependent = field["timing_dependent"].flag()},
             .is_saved = true};
  for (const JsonField& rule : field["suppressions"].each([](const JsonField& each) { return each; })) {
    const std::vector<std::string> matched = rule["matched"].each(&JsonField::text);
    run.suppressions[rule["rule"].text()].insert(matched.begin(), matched.end());
  }
  if (!field["program"].is_null()) run.program = read_status(field["program"]);
  if (!field["exploration"].is_null()) read_exploration(field["exploration"], run);
  if (field.has("gpu")) read_screening(field["gpu"], run);
  return run;
}

Report read_report(const JsonField& field) {
  Report report = read_run(field);
  report.runs = field["runs"].each(read_run);
  report.gaps = field["reasons"].each(read_gap);
  report.findings =
      field["findings"].each([&](const JsonField& each) { return read_finding(each, report.runs.size()); });
  return report;
}

}  // namespace

Dim3 read_position(const JsonField& field) {
  const std::vector<u32> parts = field.each(&JsonField::number<u32>);
  field.require(parts.size() == 3, "three numbers");
  return {parts[0], parts[1], parts[2]};
}

Frame read_frame(const JsonField& field) {
  return {.file = field["file"].text_or_empty(),
          .line = field["line"].number_or_zero<u32>(),
          .column = field["column"].number_or_zero<u32>(),
          .function = field["function"].text_or_empty(),
          .library = field["library"].flag()};
}

Result<Report> read_json(std::string_view text) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return invalid("is empty");
  try {
    const nlohmann::json document = nlohmann::json::parse(text);
    if (!document.contains("format") || !document["format"].is_number_unsigned() || document["format"] == 0)
      return invalid("is JSON, but not a report of warpsan's");
    const JsonField top(document);
    if (const u64 format = top["format"].number<u64>(); format != kJsonFormat)
      return invalid(
          fmt::format("has format {}, and this warpsan reads only format {}", format, kJsonFormat));
    Report report = read_report(top);
    top["verdict"].require(top["verdict"].text() == name_of(report.verdict()),
                           "what its findings and reasons give");
    return report;
  } catch (const nlohmann::json::parse_error& error) {
    if (error.byte > text.size()) return invalid("is truncated");
    return invalid(fmt::format("is not JSON: byte {} is wrong", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    return invalid("holds a number that is too large");
  } catch (const JsonField::Mismatch& mismatch) {
    return invalid(fmt::format("is not a valid report: {}", mismatch.what()));
  }
}

std::optional<Report> salvage_json(std::string_view text) {
  // The findings are written last, and a string holds no line ending, so this can only close one of them.
  constexpr std::string_view kEndOfFinding = "\n    }";
  const size_t last = text.rfind(kEndOfFinding);
  if (last == std::string_view::npos) return std::nullopt;
  const std::string closed = fmt::format("{}]}}", text.substr(0, last + kEndOfFinding.size()));
  Result<Report> report = read_json(closed);
  return report ? std::optional(std::move(*report)) : std::nullopt;
}

}  // namespace warpsan::report
