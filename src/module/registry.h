// What a program declares before `main`: its fatbins, and the host addresses that stand for their kernels and
// variables. Nothing here reads a fatbin.
#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

namespace warpsan::module {

// The device code of one translation unit.
struct Image {
  struct ManagedVariable {
    std::string name;
    void** host_pointer = nullptr;  // through which host code reaches it
  };

  const void* wrapper = nullptr;  // null once it has been removed
  std::string origin;             // names PTX that the program loads as text
  std::string options;            // for ptxas, which the program gave when it loaded that
  std::vector<ManagedVariable> managed_variables;
};

struct Symbol {
  const Image* image = nullptr;
  std::string name;  // mangled
};

class Registry {
 public:
  // An image keeps its address for good, which can therefore serve as its handle.
  Image& add_image(const void* wrapper) { return images_.emplace_back(Image{.wrapper = wrapper}); }
  void remove_image(Image& image);
  void add_kernel(const void* host_address, Symbol symbol);
  void add_variable(const void* host_address, Symbol symbol);

  const std::list<Image>& images() const { return images_; }
  const Symbol* find_kernel(const void* host_address) const;
  const Symbol* find_variable(const void* host_address) const;

 private:
  std::list<Image> images_;
  // Several units may register one template instance, under one address.
  std::multimap<const void*, Symbol> kernels_;
  std::multimap<const void*, Symbol> variables_;
};

}  // namespace warpsan::module
