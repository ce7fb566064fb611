#pragma once

// Ordering between cuspid's streams and those of other libraries.

#include "cuspid/array_facts.hpp"
#include "cuspid/stream.hpp"

namespace cuspid::detail {

/// Whether it is capturing. Also true for the legacy stream while a blocking stream is capturing, when using
/// it would end that.
bool is_held_by_capture(const Stream& stream);

/// Makes `later` wait for the work on `earlier`. While either is capturing it does nothing, since a graph
/// cannot depend on work outside it.
void order_streams(const Stream& earlier, const Stream& later);

/// Makes `stream` wait for its device's legacy default stream.
void follow_legacy_stream(const Stream& stream);

/// Call it before queuing work on `array`.
void wait_for_producer(const ArrayFacts& array, const Stream& stream);
/// Call it afterwards, so that the array's library cannot read or reuse the memory too early.
void hand_back(const ArrayFacts& array, const Owner& owner, const Stream& stream);

}  // namespace cuspid::detail
