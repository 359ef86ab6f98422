// The names with which a checker says what it has found. report/diagnosis/diagnosis.h has the model.
#pragma once

#include "check/vocabulary.h"
#include "report/diagnosis/diagnosis.h"

namespace warpsan::check {

namespace cause = report::cause;
namespace fault = report::fault;
namespace repair = report::repair;

using report::Diagnosis;
using report::Kind;
using report::kNoPc;
using report::location_of;
using report::Severity;

}  // namespace warpsan::check
