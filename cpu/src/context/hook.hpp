#pragma once

#include <vector>

namespace cuspid::cpu::driver {

struct Context;

/// A function of a higher layer that runs whenever `Occasion` comes about. Define one as a static variable.
template <class Occasion>
class Hook {
 public:
  using Function = void (*)(const Occasion&);

  explicit Hook(Function function) { functions().push_back(function); }

  static void run_all(const Occasion& occasion = {}) {
    for (const Function function : functions()) function(occasion);
  }

 private:
  static std::vector<Function>& functions() {
    static auto& all = *new std::vector<Function>;  // Workers may outlast main().
    return all;
  }
};

/// It is being destroyed or reset, and its work is done.
struct ContextEnds {
  const Context& context;
};

struct HostHasWaited {};

}  // namespace cuspid::cpu::driver
