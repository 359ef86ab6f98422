// Undefined values: where one comes from, and where it is used.
#include "lower/indeterminate.h"
#include "report/wording/draft.h"

namespace warpsan::report {
namespace {

using machine::TaintSource;
using machine::UndefinedUse;

std::string_view effect_of(UndefinedUse::Kind kind) {
  switch (kind) {
    case UndefinedUse::Kind::kBranch:
      return "decides a branch";
    case UndefinedUse::Kind::kAddress:
      return "is used in an address";
    case UndefinedUse::Kind::kControlOperand:
      return "controls a barrier or a warp collective";
    case UndefinedUse::Kind::kPrinted:
      break;
  }
  return "is printed";
}

// It may be in another kernel than the use.
void add_source_site(Draft& draft, const TaintSource& source, std::string label) {
  draft.finding.sites.emplace_back(source.program->site(source.pc)).label = std::move(label);
}

void word_source(Draft& draft, const TaintSource& source, machine::Taint taint, std::string_view effect) {
  if (source.kind == TaintSource::Kind::kRegister) {
    const lower::Indeterminate cause = lower::indeterminate_from(source.program, source.pc);
    if (cause == lower::Indeterminate::kDiscarded) {
      draft.headline("data that has been discarded {}", effect);
      return add_source_site(draft, source, "`discard` leaves it undefined here");
    }
    if (cause == lower::Indeterminate::kRefusedCancellation) {
      draft.headline("the block index from a `try_cancel` that failed {}", effect);
      add_source_site(draft, source, "this request cancelled nothing");
      return draft.note("a response has a block index only if `query_cancel.is_canceled` gives true");
    }
    draft.headline("a variable that was never given a value {}", effect);
    if (source.program != nullptr) add_source_site(draft, source, "it is stored here");
    return;
  }
  if (source.kind == TaintSource::Kind::kShuffle) {
    draft.headline("a value shuffled from a lane that took no part {}", effect);
    add_source_site(draft, source,
                    fmt::format("reads from lane {}, which has exited or is not in the mask", taint.detail));
    return draft.note("a shuffle from such a lane gives an undefined value, not zero");
  }
  const machine::Object* object = source.object;
  draft.headline("uninitialised data from {} {}",
                 object == nullptr ? "a local variable" : draft.location({object, taint.detail}), effect);
  add_source_site(draft, source, "read here, before anything has written it");
  if (object == nullptr) return;
  if (object->kind == machine::Object::Kind::kTensor)
    return draft.note("`tcgen05.alloc` does not clear the columns that it gives");
  if (!object->is_allocation())
    return draft.note("shared memory starts with whatever an earlier block left there");
  draft.note_allocation(*object);
  if (object->is_piece) return draft.note("a piece of a pool starts with whatever was there before");
  draft.note("`cudaMalloc` does not clear memory, although a first run often finds zeros there");
}

}  // namespace

void word(Draft& draft, const UndefinedUse& event) {
  word_source(draft, event.source, event.taint, effect_of(event.kind));
  draft.site_by(event.where, "used here");
}

void word(Draft& draft, const fault::UndefinedCopy& fault) {
  if (fault.source) {
    if (fault.source->program != nullptr) draft.finding.kernel = fault.source->program->name;
    word_source(draft, *fault.source, fault.taint, "reaches the host");
  } else {
    draft.headline("padding, or memory that was never written, is copied to the host");
    draft.note("this is harmless as long as the host ignores those bytes");
    draft.note_allocation(*fault.from.object);
  }
  draft.finding.sites.push_back(host_call_site(
      *fault.copy,
      fmt::format("{} copies it from {}", call_name(fault.copy->call), draft.location(fault.from))));
}

}  // namespace warpsan::report
