#pragma once

#include "context/stream.hpp"

namespace cuspid::cpu::driver {

/// The rules of stream capture: which streams take part, and which calls spoil it. What becomes of the
/// captured work is up to the subclass.
class Capture : public Handled<Capture, void*> {
 public:
  explicit Capture(CUstreamCaptureMode mode) : mode_(mode) {}

  /// Opens the capture on its first stream.
  void begin(Stream& origin, Frontier frontier);
  void join(Stream& stream);
  /// Takes every stream out of the capture.
  void close();

  /// Adds a node after the stream's frontier, and makes it the new frontier.
  void record(Stream& stream, SharedTask task);

  void invalidate(const std::string& reason);
  /// Fails if the capture has been invalidated.
  void check() const;

  [[nodiscard]] bool is_open() const { return !streams_.empty(); }
  [[nodiscard]] bool is_invalidated() const { return invalidation_.has_value(); }
  [[nodiscard]] bool began_on(const Stream& stream) const { return streams_.front().get() == &stream; }
  [[nodiscard]] bool began_on_this_thread() const { return thread_ == std::this_thread::get_id(); }
  [[nodiscard]] CUstreamCaptureMode mode() const { return mode_; }
  [[nodiscard]] const std::vector<std::shared_ptr<Stream>>& streams() const { return streams_; }

 private:
  virtual CUgraphNode add_node(SharedTask task, const Frontier& dependencies) = 0;
  /// Events refer to a capture after it has closed, and must not keep its work alive.
  virtual void let_go() = 0;

  CUstreamCaptureMode mode_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::vector<std::shared_ptr<Stream>> streams_;
  std::optional<std::string> invalidation_;
};

/// Invalidates a capture and fails with the same words.
[[noreturn]] void spoil(Capture& capture, CUresult status, const std::string& reason);

CUstreamCaptureStatus capture_status(const Stream& stream);

// Each of these invalidates the capture that makes it fail.
void check_capture_allows(const Stream& stream);
void refuse_if_capturing(const Stream& stream, const char* action);
void refuse_if_capturing(const Context& context, const char* action);
/// For calls that may wait for the device, which the capture modes of other streams forbid.
void check_unsafe_call(const char* action);

void abandon_captures(const Context& context);

}  // namespace cuspid::cpu::driver
