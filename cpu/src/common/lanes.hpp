#pragma once

namespace cuspid::cpu {

inline constexpr unsigned warp_size = 32;

template <class Visit>
void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(__builtin_ctz(lanes)));
}

}  // namespace cuspid::cpu
