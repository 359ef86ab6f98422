// Accesses to memory that is not there, or not for that instruction.
#include "report/wording/draft.h"

namespace warpsan::report {
namespace {

using machine::InvalidAccess;

// For an address that is near no object.
void word_stray(Draft& draft, const InvalidAccess& event) {
  const std::string type = type_name(*event.access);
  constexpr u64 kNearNull = 1 << 20;
  if (event.space == lower::Space::kLocal) {
    draft.headline("{} outside every local variable", type);
    draft.note("an array in the thread's own memory is indexed out of its bounds");
  } else if (event.space == lower::Space::kShared) {
    draft.headline("{} of shared memory in a kernel that has none", type);
  } else if (event.address < kNearNull) {
    draft.headline("{} through a null pointer, at offset {}", type, event.address);
  } else {
    // The address itself would differ from run to run if it is the host's.
    draft.headline("{} of an address that is in no allocation", type);
    draft.note(
        "a pointer from `malloc`, `new` or the host's stack is not valid on the device, and nor is one far "
        "outside its array");
  }
}

s64 offset_in_nearest(const InvalidAccess& event) {
  const s64 address = event.space == lower::Space::kShared ? static_cast<s32>(event.address)
                                                           : static_cast<s64>(event.address);
  return address - static_cast<s64>(event.nearest->address);
}

void word_overrun(Draft& draft, const InvalidAccess& event) {
  const s64 offset = offset_in_nearest(event);
  draft.headline("{} {} of {}", type_name(*event.access), offset < 0 ? "before the start" : "past the end",
                 object_name(*event.nearest, draft.launch));
  draft.note("it touches bytes {} to {}, and there are {}", offset, offset + event.bytes - 1,
             event.nearest->size);
  if (event.reason == InvalidAccess::Reason::kOverhang)
    draft.note(
        "a CAS loop on the word round a narrower value writes the other bytes back unchanged, so this works "
        "on hardware");
}

void word_outside_member(Draft& draft, const InvalidAccess& event) {
  const lower::Bounds& bounds = draft.launch->program->bounds[event.access->bounds];
  s64 offset = static_cast<s64>(event.address) - bounds.begin;
  if (bounds.stride != 0 && offset > 0) offset %= bounds.stride;
  draft.headline("{} {} of the {} `{}`", type_name(*event.access),
                 offset < 0 ? "before the start" : "past the end",
                 bounds.is_member ? "member" : "local variable", bounds.name);
  draft.note("it touches bytes {} to {}, and there are {}", offset, offset + event.bytes - 1, bounds.size);
  draft.note(
      "those belong to another part of {}, so a GPU carries on with the wrong data",
      event.nearest != nullptr ? object_name(*event.nearest, draft.launch) : "the thread's local memory");
}

void note_freed(Draft& draft, const machine::Object& object) {
  if (const std::string line = host_line(object.freed_at); !line.empty())
    draft.note("it was freed at {}", line);
}

void word_wrong_space(Draft& draft, const InvalidAccess& event) {
  const std::string type = type_name(*event.access);
  if (event.space == lower::Space::kShared)
    return draft.headline("{} through a pointer that has to be into shared memory, and is not", type);
  draft.headline("{} through a pointer into the wrong kind of memory", type);
  if (event.space == lower::Space::kLocal)
    return draft.note("atomics work on global and shared memory, not on a thread's local variables");
  draft.note("the instruction is for global memory, and the pointer is into shared or local memory");
}

}  // namespace

void word(Draft& draft, const InvalidAccess& event) {
  const std::string type = type_name(*event.access);
  const machine::Object* object = event.nearest;
  draft.site(event.where, "{}-byte {} by {}", event.bytes, type, draft.who(event.where));
  std::string location = "local memory";
  if (object != nullptr) {
    const s64 offset = offset_in_nearest(event);
    draft.finding.sites[0].access = access_record(type, event.bytes, *object, offset, draft.launch);
    location = location_name(*object, offset, draft.launch);
    draft.note_allocation(*object);
  }
  switch (event.reason) {
    case InvalidAccess::Reason::kOutOfBounds:
    case InvalidAccess::Reason::kOverhang:
      return object != nullptr ? word_overrun(draft, event) : word_stray(draft, event);
    case InvalidAccess::Reason::kFreed:
      draft.headline("{} of {}, which has been freed", type, location);
      return note_freed(draft, *object);
    case InvalidAccess::Reason::kOutsideMember:
      return word_outside_member(draft, event);
    case InvalidAccess::Reason::kUnassigned:
      draft.headline("{} of {}, which its pool has not handed out", type, location);
      return draft.note("the program has declared that memory as a pool, and no live piece of it is there");
    case InvalidAccess::Reason::kMisaligned:
      draft.headline("misaligned {} of {}", type, location);
      return draft.note("the address has to be a multiple of {}", event.access->alignment);
    case InvalidAccess::Reason::kWrongSpace:
      return word_wrong_space(draft, event);
    case InvalidAccess::Reason::kReadOnly:
      return draft.headline("{} of {}, which is read-only on the device", type, location);
    case InvalidAccess::Reason::kNoSuchBlock:
      draft.headline("{} of {} in a block that the cluster does not have", type, location);
      return draft.note("the ranks are 0 to {}", draft.launch->cluster_size() - 1);
    case InvalidAccess::Reason::kOtherBlock:
      draft.headline("{} of {} in another block, by an instruction that stays in its own", type, location);
      return draft.note(
          "only `.shared::cluster` and generic accesses reach a peer, and of an mbarrier's operations only "
          "arrivals and byte counts");
  }
}

void word(Draft& draft, const fault::HostMemoryGone& fault) {
  const order::Operation& copy = *fault.copy;
  const std::string_view type = fault.writes ? "write" : "read";
  draft.headline("{} {}s host memory that {}", call_name(copy.call), type,
                 fault.release ? "has been freed" : "belongs to a function that has returned");
  draft.finding.sites.push_back(
      host_call_site(copy, fmt::format("{} queued here, on {}", type, copy.stream_name)));
  if (fault.release) draft.finding.sites.push_back({.label = "freed here", .host_stack = fault.release()});
  draft.note("{}", copy.graph_launch != 0
                       ? "a graph keeps only the address, and uses it again whenever it is launched"
                       : "the copy uses the memory when its stream comes to it, which may be long after the "
                         "call has returned");
}

void word(Draft& draft, const fault::InvalidTransfer& fault) {
  const machine::Object& piece = *fault.piece;
  const std::string call = call_name(fault.transfer->call);
  const std::string_view deed = fault.writes ? "writes" : "reads";
  draft.finding.sites.push_back(
      host_call_site(*fault.transfer, fmt::format("{} {}", deed, counted(fault.bytes, "byte"))));
  draft.note_allocation(piece);
  if (piece.is_freed) {
    draft.headline("{} {} {}, which has been freed", call, deed, object_name(piece, nullptr));
    return note_freed(draft, piece);
  }
  draft.headline("{} {} {} of {}", call, deed, fault.offset < 0 ? "before the start" : "past the end",
                 object_name(piece, nullptr));
  draft.note("it touches bytes {} to {}, and there are {}", fault.offset,
             fault.offset + static_cast<s64>(fault.bytes) - 1, piece.size);
}

}  // namespace warpsan::report
