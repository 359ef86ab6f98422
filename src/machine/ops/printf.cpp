// Device `printf` and `assert`.
#include <fmt/format.h>
#include <fmt/printf.h>

#include "machine/ops/access.h"

namespace warpsan::machine {
namespace {

// Reads one lane's memory through generic addresses.
class Reader {
 public:
  Reader(Step& step, u32 lane) : step_(step), lane_(lane) {}

  u64 address_in(const lower::Op& op, u32 first) const { return step_.wide_source(op, first, lane_); }

  std::string string_at(u64 address, size_t longest = ~size_t{0}) {
    if (address == 0) return "(null)";
    std::string text;
    while (text.size() < longest) {
      const auto next = static_cast<char>(byte_at(address++));
      if (next == 0) break;
      text += next;
    }
    return text;
  }

  // Each argument is aligned to its size.
  u64 next_argument(u64& address, u32 bytes) {
    address = align_up<u64>(address, bytes);
    u64 value = 0;
    for (u32 i = 0; i < bytes; ++i) value |= u64{byte_at(address++)} << 8 * i;
    return value;
  }

 private:
  u8 byte_at(u64 address) {
    const lower::Space space = space_of(address);
    const auto low = static_cast<u32>(address);
    if (space == lower::Space::kLocal && low / 4 < step_.warp.local.size()) {
      const LocalWord& word = step_.warp.local[low / 4];
      const Taint taint = word.taints[lane_];
      use(sourced(step_, taint.with_bits(taint.bits >> 8 * (low % 4) & 0xFF), nullptr, low));
      return word.values[lane_] >> 8 * (low % 4);
    }
    const Region* region = space == lower::Space::kLocal ? nullptr : find_region(step_, space, address);
    const u32 offset = region == nullptr ? 0 : low - static_cast<u32>(region->address);
    if (region == nullptr || offset >= region->size) {
      static constexpr lower::Access kByte{.element_bytes = 1, .alignment = 1};
      step_.launch.observer->accessed_invalidly({.where = step_.where().with_lanes(lane_bit(lane_)),
                                                 .access = &kByte,
                                                 .space = space,
                                                 .address = space == lower::Space::kGlobal ? address : low,
                                                 .nearest = step_.launch.device.memory.object_near(address)});
      return 0;
    }
    use(sourced(step_, region->taint(offset, 1), region->object, region->offset_in_object(offset)));
    return region->data[offset];
  }

  void use(Taint taint) {
    if (!taint || has_reported_) return;
    has_reported_ = true;
    LaneTaints taints;
    taints.set(lane_, taint);
    step_.report_use(taints, lane_bit(lane_), UndefinedUse::Kind::kPrinted);
  }

  Step& step_;
  u32 lane_;
  bool has_reported_ = false;
};

class Formatter {
 public:
  Formatter(Reader& reader, u64 arguments) : reader_(reader), arguments_(arguments) {}

  u32 argument_count() const { return count_; }

  std::string format(std::string_view text) {
    std::string output;
    while (!text.empty()) {
      const size_t percent = text.find('%');
      const size_t type = percent == std::string_view::npos
                              ? percent
                              : text.find_first_not_of("#0-+ 123456789.*hlzjt", percent + 1);
      if (type == std::string_view::npos) break;
      output += text.substr(0, percent);
      output += convert(text.substr(percent, type + 1 - percent));
      text.remove_prefix(type + 1);
    }
    return output += text;
  }

 private:
  u64 next(u32 bytes) {
    ++count_;
    return reader_.next_argument(arguments_, bytes);
  }

  // One conversion, such as "%-8.*lld". CUDA prints one that it does not know as it stands.
  std::string convert(std::string_view written) {
    std::string spec;
    for (const char next_char : written) {
      spec += next_char == '*' ? std::to_string(static_cast<s32>(next(4))) : std::string(1, next_char);
    }
    const u32 integer_bytes = spec.find_first_of("lzjt") == std::string::npos ? 4 : 8;
    const auto is_any = [&](std::string_view types) {
      return types.find(spec.back()) != std::string_view::npos;
    };
    try {
      if (is_any("%")) return "%";
      if (is_any("c")) return fmt::sprintf(spec, static_cast<char>(next(4)));
      if (is_any("di") && integer_bytes == 4) return fmt::sprintf(spec, static_cast<s32>(next(4)));
      if (is_any("diouxX")) return fmt::sprintf(spec, next(integer_bytes));
      if (is_any("aAeEfFgG")) return fmt::sprintf(spec, std::bit_cast<double>(next(8)));
      if (is_any("p")) return fmt::sprintf(spec, reinterpret_cast<const void*>(next(8)));
      if (!is_any("s")) return spec;
      const size_t dot = spec.find('.');
      const size_t longest = dot == std::string::npos ? dot : std::strtoul(&spec[dot + 1], nullptr, 10);
      return fmt::sprintf(spec, reader_.string_at(next(8), longest));
    } catch (const fmt::format_error&) {
      return spec;
    }
  }

  Reader& reader_;
  u64 arguments_;
  u32 count_ = 0;
};

}  // namespace

void print(Step& step, const lower::Op& op) {
  expect_serial_run(step);
  Lanes counts{};
  for (const u32 lane : EachLane(step.lanes)) {
    Reader reader(step, lane);
    Formatter formatter(reader, reader.address_in(op, 2));
    step.launch.device.output += formatter.format(reader.string_at(reader.address_in(op, 0)));
    counts[lane] = formatter.argument_count();
  }
  step.write(op.operands.results[0], counts, step.lanes);
}

void fail_assertion(Step& step, const lower::Op& op) {
  const LaunchConfig& config = step.launch.config;
  const Dim3 block = config.grid.position_of(step.cta.block);
  std::string message;
  for (const u32 lane : EachLane(step.lanes)) {
    Reader reader(step, lane);
    const Dim3 thread = config.block.position_of(step.warp.index * kWarpSize + lane);
    message += fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                           reader.string_at(reader.address_in(op, 2)), step.source(op, 6)[lane],
                           reader.string_at(reader.address_in(op, 4)), block.x, block.y, block.z, thread.x,
                           thread.y, thread.z, reader.string_at(reader.address_in(op, 0)));
  }
  step.fail(Failure::Kind::kAssertion, message);
}

}  // namespace warpsan::machine
