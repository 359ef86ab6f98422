// Reads back what json.h writes.
#pragma once

#include <string_view>

#include "report/report.h"
#include "support/result.h"

namespace warpsan::report {

class JsonField;

// Parts that a saved launch has too. These throw JsonField::Mismatch.
Dim3 read_position(const JsonField& field);
Frame read_frame(const JsonField& field);

// Every field must be present, and of its type. An error's message follows the file's name: "is empty".
Result<Report> read_json(std::string_view text);

// Of a report that was cut short among its findings, the part up to the last whole one.
std::optional<Report> salvage_json(std::string_view text);

}  // namespace warpsan::report
