// A part of a JSON document that knows its own name, so that a wrong one can be pointed at.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/integers.h"

namespace warpsan::report {

class JsonField {
 public:
  // Thrown by each accessor that does not find what it was asked for.
  struct Mismatch : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  explicit JsonField(const nlohmann::json& value, std::string name = "")
      : value_(value), name_(std::move(name)) {}

  void require(bool holds, std::string_view expected) const {
    if (!holds) throw Mismatch(fmt::format("`{}` is not {}", name_, expected));
  }

  JsonField operator[](const char* key) const {
    require(value_.is_object(), "an object");
    std::string name = name_.empty() ? key : fmt::format("{}.{}", name_, key);
    const auto found = value_.find(key);
    if (found == value_.end()) throw Mismatch(fmt::format("`{}` is missing", name));
    return JsonField(*found, std::move(name));
  }

  bool has(const char* key) const { return value_.contains(key) && !value_[key].is_null(); }
  bool is_null() const { return value_.is_null(); }

  bool flag() const {
    require(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }

  std::string text() const {
    require(value_.is_string(), "a string");
    return value_.get<std::string>();
  }

  template <std::integral T>
  T number() const {
    require(value_.is_number_integer(), "a whole number");
    require(value_.is_number_unsigned() ? std::in_range<T>(value_.get<u64>())
                                        : std::in_range<T>(value_.get<s64>()),
            "in range");
    return value_.get<T>();
  }

  template <std::integral T>
  T number_within(T least, T most) const {
    const T value = number<T>();
    require(least <= value && value <= most, "in range");
    return value;
  }

  std::string text_or_empty() const { return is_null() ? "" : text(); }

  template <std::integral T>
  T number_or_zero() const {
    return is_null() ? 0 : number<T>();
  }

  // The results of `read` for the elements of an array.
  template <typename Read>
  auto each(Read read) const {
    require(value_.is_array(), "an array");
    std::vector<std::invoke_result_t<Read, JsonField>> elements;
    for (const nlohmann::json& element : value_) {
      elements.push_back(
          std::invoke(read, JsonField(element, fmt::format("{}[{}]", name_, elements.size()))));
    }
    return elements;
  }

 private:
  const nlohmann::json& value_;
  std::string name_;
};

}  // namespace warpsan::report
