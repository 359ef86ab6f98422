// `warpsan launch`, inside the checked process: runs a saved launch, or one kernel of a PTX file.
#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <span>

#include "api/runtime/api.h"
#include "module/module.h"
#include "module/saved/launch_file.h"
#include "preload/launch_arguments.h"
#include "ptx/limits.h"
#include "report/files.h"
#include "source/names.h"

namespace warpsan::preload {
namespace {

using namespace runtime;

// The command has checked the numbers. It passes them in this order, and then a pair for each argument: its
// description, and the file to save it in, if any. A saved launch has only the first.
enum Field : u8 {
  kFile,
  kKernel,
  kGrid,
  kBlock = kGrid + 3,
  kShared = kBlock + 3,
  kCooperative,
  kFirstArgument
};

// A failure that has been reported already.
tl::unexpected<Error> reported() { return invalid(""); }

Result<void> outcome(cudaError_t error, std::string_view action) {
  if (error == cudaSuccess) return {};
  return invalid(fmt::format("could not {}: {}", action, cudaGetErrorString(error)));
}

// Reports name the option in place of a CUDA call.
cudaError_t copy_for(const char* option, u64 to, u64 from, u64 size) {
  return with_stream(cuda::Streams::kLegacy, [&](const Stream& stream) {
    return cuda::issue_copy(stream, Call::here(option), cuda::Copy::of_bytes(to, from, size),
                            CallMode::kSynchronous);
  });
}

Result<void> wait_for_kernel() {
  const cudaError_t error = cudaDeviceSynchronize();
  // The queue has reported a hang or a limit.
  return error == cudaErrorLaunchTimeout ? reported() : outcome(error, "run the kernel to its end");
}

Result<void> start_saved_launch(const char* path) {
  const Result<module::SavedLaunch> saved = module::decode_launch(report::read_file(path).value_or(""));
  if (!saved)
    return tl::unexpected(Error{saved.error().kind, fmt::format("`{}` {}", path, saved.error().message)});
  Result<void> started = reported();
  with_context([&](Context& context) {
    if (std::optional<module::LaunchRequest> request = context.system().simulator().restore(*saved)) {
      context.system().timeline().submit(context.default_stream(), {.stack = saved->host_stack},
                                         cuda::KernelWork{saved->kernel, std::move(*request)});
      started = {};
    }
    return Status::kSuccess;
  });
  return started;
}

class Launcher {
 public:
  explicit Launcher(std::span<char*> fields) : fields_(fields) {}

  Result<void> run() {
    return load().and_then([&] { return make_arguments(); }).and_then([&] { return launch(); }).and_then([&] {
      return save();
    });
  }

 private:
  struct Argument {
    KernelArgument given;
    std::string save_as;
    u64 buffer = 0;
  };

  u32 number(u32 field) const { return std::stoul(fields_[field]); }
  dim3 size(u32 field) const { return {number(field), number(field + 1), number(field + 2)}; }

  Result<std::string> choose_kernel(const std::vector<std::string>& names) const {
    const std::string_view wanted = fields_[kKernel];
    std::vector<std::string> matches;
    for (const std::string& name : names) {
      if (name == wanted) return name;
      if (wanted.empty() || source::function_name(name) == wanted) matches.push_back(name);
    }
    if (matches.size() == 1) return matches[0];
    if (names.empty()) return invalid(fmt::format("`{}` has no kernel", fields_[kFile]));
    const std::string problem =
        matches.empty() ? fmt::format("no kernel `{}`", wanted) : "several such kernels";
    return invalid(fmt::format("`{}` has {}; give `--kernel` one of `{}`", fields_[kFile], problem,
                               fmt::join(matches.empty() ? names : matches, "`, `")));
  }

  Result<void> load() {
    if (Result<void> fits = ptx::check_file_size(fields_[kFile], fields_[kFile]); !fits) return fits;
    const std::optional<std::string> text = report::read_file(fields_[kFile]);
    if (!text) return invalid(fmt::format("there is no file `{}` that can be read", fields_[kFile]));
    Result<std::string> name = reported();
    with_context([&](Context& context) {
      cuda::Images& images = context.system().images();
      const auto image =
          images.open_module(context, text->c_str(), fmt::format("`{}`", fields_[kFile]), "", {});
      if (image) name = choose_kernel(images.kernel_names(*image));
      if (!name) return Status::kSuccess;
      kernel_ = *images.kernel_named(*image, *name);
      const auto function = context.loader().find_function(kernel_, {});
      if (function) parameters_ = (*function)->signature().parameters;
      if (!function) name = reported();
      return Status::kSuccess;
    });
    return name.map([](const std::string&) {});
  }

  static Result<void> allocate(Argument& argument, u64 size, u64 seed) {
    KernelArgument& given = argument.given;
    cudaError_t error = with_stream(cuda::Streams::kLegacy, [&](const Stream& stream) {
      const Call call = Call::here("--arg");
      const Status made =
          give(&argument.buffer, stream.system().memory().allocate_device(*stream.context, call, size));
      if (made != Status::kSuccess || !given.is_zeroed) return made;
      return cuda::issue_fill(stream, call, {{argument.buffer, size}, {size}}, CallMode::kSynchronous);
    });
    // Only a size that the device has accepted is worth filling.
    if (error == cudaSuccess && given.is_random)
      std::generate_n(std::back_inserter(given.value), size, std::mt19937_64(seed));
    if (error == cudaSuccess)
      error = copy_for("--arg", argument.buffer, number_of(given.value.data()), given.value.size());
    return outcome(error, fmt::format("make a buffer of {} bytes", size));
  }

  Result<void> make_arguments() {
    const size_t count = (fields_.size() - kFirstArgument) / 2;
    if (count != parameters_.size()) {
      return invalid(fmt::format("the kernel needs {} of `--arg`, and got {}", parameters_.size(), count));
    }
    for (size_t index = 0; index < count; ++index) {
      const char* text = fields_[kFirstArgument + 2 * index];
      Result<KernelArgument> given = read_kernel_argument(text);
      if (!given) return tl::unexpected(given.error());
      const std::optional<u64> buffer_size = given->buffer_size;
      const size_t bytes = buffer_size ? sizeof(u64) : given->value.size();
      if (bytes != parameters_[index].size) {
        return invalid(fmt::format("parameter {} takes {} bytes, and `--arg {}` gives {}", index + 1,
                                   parameters_[index].size, text, bytes));
      }
      Argument& argument =
          arguments_.emplace_back(Argument{std::move(*given), fields_[kFirstArgument + 2 * index + 1]});
      if (!buffer_size && !argument.save_as.empty())
        return invalid(fmt::format("`--arg {}` is no buffer, so it cannot be saved", text));
      if (Result<void> made = buffer_size ? allocate(argument, *buffer_size, index) : Result<void>(); !made)
        return made;
    }
    return {};
  }

  Result<void> launch() {
    std::vector<void*> pointers;
    for (Argument& each : arguments_) {
      pointers.push_back(each.given.buffer_size ? static_cast<void*>(&each.buffer) : each.given.value.data());
    }
    const auto start = number(kCooperative) != 0 ? cudaLaunchCooperativeKernel : cudaLaunchKernel;
    return outcome(start(kernel_, size(kGrid), size(kBlock), pointers.data(), number(kShared), nullptr),
                   "launch the kernel with that grid, block and shared memory")
        .and_then(wait_for_kernel);
  }

  Result<void> save() {
    for (const Argument& argument : arguments_) {
      if (argument.save_as.empty()) continue;
      std::string bytes(argument.given.buffer_size.value_or(0), '\0');
      Result<void> saved =
          outcome(copy_for("--save", number_of(bytes.data()), argument.buffer, bytes.size()), "read a buffer")
              .and_then([&] { return report::replace_file(argument.save_as, bytes); });
      if (!saved) return saved;
    }
    return {};
  }

  std::span<char*> fields_;
  const void* kernel_ = nullptr;
  std::vector<module::KernelSignature::Parameter> parameters_;
  std::vector<Argument> arguments_;
};

}  // namespace
}  // namespace warpsan::preload

WARPSAN_EXPORT int warpsan_launch(int count, char** arguments) {
  using namespace warpsan;
  const Result<void> ran = count == 1
                               ? preload::start_saved_launch(arguments[0]).and_then(preload::wait_for_kernel)
                               : preload::Launcher({arguments, arguments + count}).run();
  if (ran || ran.error().message.empty()) return 0;
  runtime::with_system([&](cuda::System& system) {
    system.timeline().report({report::cause_of(ran.error().kind), ran.error().message});
    return cuda::Status::kSuccess;
  });
  return 0;
}
