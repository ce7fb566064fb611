#pragma once

#include <cuspid_abi.h>

#include <array>
#include <cstdint>

#include "common/lanes.hpp"

namespace cuspid::cpu {

/// Matches up the lanes of one warp that wait in shuffles, votes and the like. Methods that return a mask
/// return the lanes whose operation has just completed.
class Warp {
 public:
  struct Request {
    __cuspid::WarpOperation operation;
    unsigned mask;
    unsigned operand;
    std::uint64_t value;
  };

  void begin(unsigned lanes) {
    live_ = lanes;
    waiting_ = converging_ = 0;
  }

  unsigned arrive(unsigned lane, const Request& request);

  /// As on a GPU, no operation waits for a lane that has exited.
  unsigned exit(unsigned lane) {
    live_ &= ~(1U << lane);
    return waiting_ == 0 ? 0 : complete_any();
  }

  /// Ends the wait of the lanes that asked which others are active, since no more are coming. Only
  /// those at the earliest place go on, as they may yet join the rest.
  unsigned converge();

  [[nodiscard]] unsigned waiting() const { return waiting_; }
  /// The lanes that `lane` waits for and that have not made the same request.
  [[nodiscard]] unsigned missing(unsigned lane) const;
  [[nodiscard]] const Request& request(unsigned lane) const { return requests_[lane]; }
  [[nodiscard]] std::uint64_t result(unsigned lane) const { return results_[lane]; }

 private:
  unsigned complete(unsigned lane);
  unsigned complete_any();

  unsigned live_ = 0;
  unsigned waiting_ = 0;
  unsigned converging_ = 0;
  std::array<Request, warp_size> requests_{};
  std::array<std::uint64_t, warp_size> results_{};
};

/// Calls `visit` with the number of each set bit.
}  // namespace cuspid::cpu
