#include "cuda/context_stack.h"

#include <vector>

namespace warpsan::cuda {
namespace {

// It is never freed, since a static destructor may make calls.
std::vector<Context*>& context_stack() {
  thread_local auto* const stack = new std::vector<Context*>;
  return *stack;
}

}  // namespace

Context* current_context() { return context_stack().empty() ? nullptr : context_stack().back(); }

void push_context(Context& context) { context_stack().push_back(&context); }

Context* pop_context() {
  Context* context = current_context();
  if (context != nullptr) context_stack().pop_back();
  return context;
}

void set_current_context(Context& context) {
  pop_context();
  push_context(context);
}

StatusOr<Context*> context_for_driver() {
  Context* context = current_context();
  if (context == nullptr) return refuse(Status::kInvalidContext);
  if (!context->is_active()) return refuse(Status::kContextIsDestroyed);
  return context;
}

StatusOr<Context*> context_for_runtime(System& system) {
  const Context* context = current_context();
  if (context == nullptr || context->is_primary())
    set_current_context(current_device(system).retain_primary_for_runtime());
  return context_for_driver();
}

Device& current_device(System& system) {
  const Context* context = current_context();
  return context != nullptr ? context->device() : **system.find_device(0);
}

}  // namespace warpsan::cuda
