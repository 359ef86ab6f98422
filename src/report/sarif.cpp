#include "report/sarif.h"

#include <fmt/format.h>

#include <cctype>
#include <nlohmann/json.hpp>

#include "report/suppressions.h"
#include "support/draws.h"

namespace warpsan::report {
namespace {

using Sarif = nlohmann::ordered_json;

constexpr const char* kSourceRoot = "SRCROOT";

std::string uri_of(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path) {
    const bool is_plain = (c < 0x80 && std::isalnum(c) != 0) ||
                          std::string_view("/-._~").find(static_cast<char>(c)) != std::string_view::npos;
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

// SARIF 3.11.5 and 3.11.6: braces mark a placeholder, and `[text](target)` is a link.
Sarif message_of(const std::string& text) {
  return {{"text", replace_all(replace_all(replace_all(text, "{", "{{"), "}", "}}"), "](", "\\](")}};
}

std::string with_footnotes(std::string text, const std::vector<std::string>& notes,
                           const std::vector<std::string>& help) {
  for (const std::string& note : notes) text += "\nnote: " + note;
  for (const std::string& repair : help) text += "\nhelp: " + repair;
  return text;
}

class SarifWriter {
 public:
  explicit SarifWriter(const Report& report) : report_(report) {}

  Sarif run(std::string_view version) {
    Sarif rules = Sarif::array();
    for (u8 number = 0; name_of(Kind{number}) != "unknown"; ++number) {
      const std::string_view kind = name_of(Kind{number});
      rules.push_back(
          {{"id", kind},
           {"shortDescription", message_of(replace_all(kind, "-", " "))},
           {"help", message_of(fmt::format("`warpsan explain {}` gives the rule, an example and its repair.",
                                           kind))}});
    }
    Sarif results = Sarif::array();
    for (const Finding& finding : report_.findings) results.push_back(result_of(finding));
    Sarif out{{"tool", {{"driver", {{"name", "warpsan"}, {"version", version}, {"rules", rules}}}}},
              {"invocations", Sarif::array({invocation()})},
              {"results", results}};
    if (report_.folder.is_absolute())
      out["originalUriBaseIds"][kSourceRoot]["uri"] = uri_of((report_.folder / "").string());
    return out;
  }

 private:
  Sarif location_of(const Frame* frame, const std::string& label) const {
    Sarif location = Sarif::object();
    if (frame != nullptr && frame->has_line()) {
      const std::string path = report_.shown_path(*frame);
      Sarif file{{"uri", uri_of(path)}};
      if (!path.starts_with('/') && !frame->library) file["uriBaseId"] = kSourceRoot;
      location["physicalLocation"] = {{"artifactLocation", file}, {"region", {{"startLine", frame->line}}}};
    }
    if (frame != nullptr && !frame->function.empty())
      location["logicalLocations"] = Sarif::array({{{"fullyQualifiedName", frame->function}}});
    if (!label.empty()) location["message"] = message_of(label);
    return location;
  }

  // It follows a finding when lines are added above it.
  std::string fingerprint_of(const Finding& finding) {
    u64 sum = 0;
    for (const SourceLocation& site : finding.sites) {
      const Frame* const frame = blamed_frame(site);
      const std::string code = blamed_code(site, sources_);
      sum += fold_text(0, fmt::format("{} {} {}", frame != nullptr ? report_.shown_path(*frame) : "", code,
                                      site.access ? site.access->type : ""));
    }
    return fmt::format("{:016x}", fold_text(fold_text(sum, finding.kernel), name_of(finding.kind)));
  }

  Sarif result_of(const Finding& finding) {
    std::vector<std::string> notes = finding.notes;
    if (finding.rerun && !finding.rerun->consequence.empty()) notes.push_back(finding.rerun->consequence);
    if (finding.rerun) notes.push_back("replay with --replay " + finding.rerun->token);
    Sarif result{{"ruleId", name_of(finding.kind)},
                 {"ruleIndex", static_cast<u8>(finding.kind)},
                 {"level", name_of(finding.severity)},
                 {"message", message_of(with_footnotes(finding.message, notes, finding.help))},
                 {"occurrenceCount", std::max<u64>(finding.count, 1)},
                 {"partialFingerprints", {{"warpsan/v1", fingerprint_of(finding)}}},
                 {"properties", {{"kernel", finding.kernel}, {"process", finding.process}}}};
    for (size_t index = 0; index < finding.sites.size(); ++index) {
      Sarif location = location_of(blamed_frame(finding.sites[index]), finding.sites[index].label);
      if (index != 0) location["id"] = index;
      result[index == 0 ? "locations" : "relatedLocations"].push_back(std::move(location));
    }
    if (!finding.rerun || finding.rerun->story.empty()) return result;
    Sarif steps;
    for (const Step& step : finding.rerun->story)
      steps.push_back({{"location", location_of(&step.place, step.text)}});
    result["codeFlows"][0]["threadFlows"][0]["locations"] = std::move(steps);
    return result;
  }

  Sarif invocation() const {
    Sarif notifications = Sarif::array();
    for (const Gap& gap : report_.gaps) {
      Sarif notification{{"level", "error"},
                         {"descriptor", {{"id", name_of(gap.cause)}}},
                         {"message", message_of(with_footnotes(gap.message, gap.notes, gap.help))}};
      if (gap.site)
        notification["locations"].push_back(location_of(blamed_frame(*gap.site), gap.site->label));
      notifications.push_back(std::move(notification));
    }
    return {{"commandLine", report_.command},
            {"executionSuccessful", report_.gaps.empty()},
            {"toolExecutionNotifications", notifications}};
  }

  const Report& report_;
  SourceFiles sources_;
};

}  // namespace

std::string render_sarif(const Report& report, std::string_view version) {
  const Sarif log{
      {"$schema",
       "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs", Sarif::array({SarifWriter(report).run(version)})}};
  return log.dump(2, ' ', false, Sarif::error_handler_t::replace) + "\n";
}

}  // namespace warpsan::report
