#include "checks/barrier_match.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace cuspid::cpu {

/// The first frame need not lie on the stack.
template <class Visit>
CUSPID_SUSPENDS void BarrierMatch::for_each_call(const void* frame, Visit visit) const {
  const AddressRange code{number_of(launch_.module.at(0)), launch_.module.memory_map()->code_size + 1};
  for (const auto* words = static_cast<const void* const*>(frame); code.holds({number_of(words[1]), 1});) {
    visit(launch_.site_of(words[1]));
    words = static_cast<const void* const*>(words[0]);
    if (!stack_.holds({number_of(words), 2 * sizeof(void*)})) return;
  }
}

bool BarrierMatch::matches_first(unsigned number, const void* frame) const noexcept {
  std::size_t depth = 0;
  bool is_same = number == first_number_;
  for_each_call(frame, [&](Site site) {
    is_same &= depth < first_.size() && first_[depth] == site;
    ++depth;
  });
  return is_same && depth == first_.size();
}

void BarrierMatch::arrive(Record thread, unsigned number, const void* frame) {
  if (first_.empty()) {
    for_each_call(frame, [&](Site site) { first_.push_back(site); });
    first_number_ = number;
    first_thread_ = thread;
    return;
  }
  Path path;
  for_each_call(frame, [&](Site site) { path.push_back(site); });
  // The compiler may have made two copies of one call.
  if (number == first_number_ && (copies_.contains({first_, path}) || lines_of(first_) == lines_of(path))) {
    copies_.emplace(first_, std::move(path));
    return;
  }
  throw Fault{CUDA_ERROR_LAUNCH_FAILED, text_of("divergent barrier: reached ", name_, " at ", lines_of(path),
                                                ", but ", place_text(launch_.place_of(first_thread_)),
                                                " waits in another, at ", lines_of(first_))};
}

std::string BarrierMatch::lines_of(const Path& path) const {
  std::string text;
  for (const Site site : path) {
    const std::string line = launch_.line_of(site);
    if (line != Module::built_in_line) text += (text.empty() ? "" : ", called from ") + line;
  }
  return text;
}

}  // namespace cuspid::cpu
