#include "diag/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <tuple>

#include "diag/names.h"
#include "diag/wire.h"

namespace warpsan::diag {
namespace {

namespace fs = std::filesystem;

// Each key ends with the encoded whole, so only true repeats compare equal.
auto key_of(const Finding& finding) {
  std::vector<std::pair<std::string, u32>> places;
  for (const Site& site : finding.sites) {
    if (const Frame* frame = blamed_frame(site)) places.emplace_back(frame->file, frame->line);
  }
  wire::FindingRecord whole{0, finding};
  whole.finding.count = 0;
  return std::tuple(finding.severity, finding.process, places, finding.kind, finding.message,
                    wire::encode(whole));
}

auto key_of(const Reason& reason) {
  return std::tuple(reason.gap.cause, reason.process, reason.gap.message, wire::encode(reason.gap));
}

std::string quoted_for_shell(const std::string& argument) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || std::string_view("%+,-./:=@_").find(c) != std::string::npos;
  };
  if (!argument.empty() && std::ranges::all_of(argument, plain)) return argument;
  std::string text = "'";
  for (const char c : argument) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

}  // namespace

u64 Report::count(Severity severity) const {
  return static_cast<u64>(std::ranges::count(findings, severity, &Finding::severity));
}

Verdict Report::verdict() const {
  if (count(Severity::kError) > 0) return Verdict::kFindings;
  return reasons.empty() ? Verdict::kClean : Verdict::kIncomplete;
}

std::string Report::shown_path(const Frame& frame) const {
  if (frame.library) return std::string(header_name(frame.file));
  std::error_code error;
  for (const fs::path& spelling : {fs::path(frame.file), fs::canonical(frame.file, error)}) {
    const fs::path relative = spelling.lexically_relative(folder);
    if (!relative.empty() && *relative.begin() != "..") return relative;
  }
  return frame.file;
}

std::string_view name_of(Verdict verdict) {
  if (verdict == Verdict::kClean) return "clean";
  return verdict == Verdict::kFindings ? "findings" : "incomplete";
}

std::string_view name_of(Model model) { return model == Model::kLockstep ? "lockstep" : "its"; }

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

void put_in_order(Report& report) {
  std::map<decltype(key_of(Finding{})), Finding> findings;
  for (const Finding& finding : report.findings) {
    const auto [place, is_new] = findings.try_emplace(key_of(finding), finding);
    if (!is_new) place->second.count += finding.count;
  }
  report.findings.clear();
  for (auto& [key, finding] : findings) report.findings.push_back(std::move(finding));

  std::map<decltype(key_of(Reason{})), Reason> reasons;
  for (const Reason& reason : report.reasons) reasons.try_emplace(key_of(reason), reason);
  report.reasons.clear();
  for (auto& [key, reason] : reasons) report.reasons.push_back(std::move(reason));
}

bool same_reason(const Reason& a, const Reason& b) {
  return a.gap.message == b.gap.message && key_of(a) == key_of(b);
}

std::string command_line(const std::vector<std::string>& arguments) {
  std::vector<std::string> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), quoted_for_shell);
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace warpsan::diag
