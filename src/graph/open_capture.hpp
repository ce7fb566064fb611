#pragma once

#include "cuspid/graph_builder.hpp"
#include "graph/records.hpp"

namespace cuspid::detail {

/// Where the next work on a capturing stream will go.
struct CapturePoint {
  CUgraph graph;
  std::span<const CUgraphNode> dependencies;  // Until the next call on the stream.
};

/// Throws std::runtime_error unless the stream has a capture that is still valid.
CapturePoint capture_point(CUstream stream);

/// One capture of the driver, from its beginning to its end, and the graph it fills.
class Capture {
 public:
  /// Captures into `body`, or else into a new graph.
  Capture(const Stream& stream, const std::optional<GraphDefinition>& body);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { abandon(); }

  [[nodiscard]] const GraphDefinition& definition() const noexcept { return definition_; }
  [[nodiscard]] bool is_body() const noexcept { return is_body_; }
  [[nodiscard]] bool is_open() const noexcept { return is_open_; }

  void begin(CaptureMode mode);

  /// A new stream that follows the work on `from` into the capture.
  Stream fork(const Stream& from);
  void join(const Stream& fork, const Stream& into);

  /// Throws Error if the capture has failed, which ends it too.
  void end();
  /// Ends it if it is open, whatever its state.
  void abandon() noexcept;

 private:
  [[nodiscard]] bool is_invalidated() const;
  CUresult finish();

  Stream stream_;
  bool is_body_;
  GraphDefinition definition_;
  std::vector<Stream> forks_;  // Those not joined yet, which must outlive the capture.
  std::atomic<bool> is_open_ = false;
};

struct BuilderState {
  Stream stream;
  std::optional<GraphDefinition> body = {};  // The conditional body to fill, if it is one.
  std::shared_ptr<Capture> capture = {};     // Null until building begins.
  bool is_fork = false;

  ~BuilderState() {
    if (capture && !is_fork) capture->abandon();  // Forks may still share it.
  }
};

}  // namespace cuspid::detail
