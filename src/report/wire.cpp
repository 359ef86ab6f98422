// A record is its length and then MessagePack, which carries paths that are not UTF-8 unchanged.
#include "report/wire.h"

#include <cstring>
#include <nlohmann/json.hpp>

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    if (value) out = *value;
  }
  static void from_json(const json& in, std::optional<T>& value) {
    if (!in.is_null()) value = in.get<T>();
  }
};

namespace warpsan {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dim3, x, y, z)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Selection, kernels, excluded_kernels, skip, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuSettings, is_on, provokes, stuck_seconds, judge_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, selection, gpu, model, is_model_chosen, architecture,
                                   multiprocessors, memory_bytes, strict, has_checks, saves_launch, seed,
                                   schedules, auto_schedules, shard, shards, replay, walks_at_random,
                                   max_steps, host_timeout_seconds, jobs, shares_cores,
                                   fewest_parallel_blocks, vector_target)

namespace source {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, file, line, column, function, library)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Thread, block, thread, warp, lane)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Access, type, space, bytes, object, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLocation, label, stack, host_stack, ptx, ptx_line, thread, access)

}  // namespace source

namespace report {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, kind, track, text, place, is_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Waiter, block, warp, lanes, site, awaits, waits_for)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rerun, launch, schedule, token, is_needed, consequence, story)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, severity, kernel, message, count, sites, notes, help,
                                   timeline, waiters, rerun, conflict, within, other_kernels, is_advisory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gap, cause, message, site, help, notes)

namespace wire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProcessRecord, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FindingRecord, id, finding)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnexploredRecord, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OverBudgetRecord, kernel)

namespace {

using nlohmann::json;

template <size_t Index = 0>
std::optional<Record> record_from(size_t index, const json& body) {
  if constexpr (Index < std::variant_size_v<Record>) {
    if (index == Index) return body.get<std::variant_alternative_t<Index, Record>>();
    return record_from<Index + 1>(index, body);
  }
  return std::nullopt;
}

}  // namespace

std::string encode(const Record& record) {
  const json body = std::visit([](const auto& each) { return json(each); }, record);
  std::string bytes(sizeof(u64), '\0');
  json::to_msgpack(json::array({record.index(), body}), bytes);
  const u64 length = bytes.size() - sizeof(u64);
  std::memcpy(bytes.data(), &length, sizeof(length));
  return bytes;
}

std::optional<Record> take_record(std::string_view& bytes) {
  u64 length = 0;
  if (bytes.size() < sizeof(length)) return std::nullopt;
  std::memcpy(&length, bytes.data(), sizeof(length));
  if (bytes.size() - sizeof(length) < length) return std::nullopt;
  try {
    const json tagged = json::from_msgpack(bytes.substr(sizeof(length), length));
    std::optional<Record> record = record_from(tagged.at(0).get<size_t>(), tagged.at(1));
    if (record) bytes.remove_prefix(sizeof(length) + length);
    return record;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

std::string encode_settings(const Settings& settings) {
  return json(settings).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::optional<Settings> decode_settings(std::string_view text) {
  try {
    return json::parse(text).get<Settings>();
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace wire
}  // namespace report
}  // namespace warpsan
