#pragma once

#include <cstddef>
#include <functional>

#include "loader/nvjitlink.hpp"

// nvJitLink (12.4 to 13.5 at least) is tied to threads, so each link stays on one of a few that never end.
//
// - It leaks what it keeps for a thread that ends.
// - It leaves pointers into a link in thread-local data, and crashes when that thread links again while
//   another uses or destroys the link.
// - When it refuses a binary input, it keeps a recursive lock for good. Any other thread would then hang,
//   even one whose call has begun. So binary inputs are added alone, on the first thread, and after a
//   refusal every link moves there.

namespace cuspid::detail {

/// Makes the calls for one link.
class LinkTurns {
 public:
  using Call = std::function<nvJitLinkResult()>;

  explicit LinkTurns(bool has_binary_input);

  [[nodiscard]] nvJitLinkResult run(const Call& call) const;
  /// Only for a link that was made with `has_binary_input`.
  [[nodiscard]] nvJitLinkResult add_binary(const Call& call) const;
  /// It may run later, so that a destructor never waits for another link.
  void end(std::function<void()> destroy) const noexcept;

 private:
  std::size_t thread_;
};

}  // namespace cuspid::detail
