#include <algorithm>

#include "cuspid/error.hpp"
#include "cuspid/graph_builder.hpp"
#include "cuspid/native/text.hpp"
#include "graph/host_function.hpp"
#include "graph/open_capture.hpp"
#include "order/stream_state.hpp"

namespace cuspid {

namespace {

detail::Capture& open_capture(const GraphBuilder& builder, const char* action) {
  if (!builder.is_building()) fail<std::runtime_error>("Graph builder must be building ", action);
  return *builder.state().capture;
}

}  // namespace

GraphBuilder::GraphBuilder(const Stream& stream)
    : Handle(detail::make_callback_safe<detail::BuilderState>(stream), detail::handle_of(stream)) {}

const Stream& GraphBuilder::stream() const { return state().stream; }
bool GraphBuilder::is_join_required() const { return state().is_fork; }

bool GraphBuilder::has_ended() const { return state().capture && !state().capture->is_open(); }

void GraphBuilder::begin_building(CaptureMode mode) const {
  detail::BuilderState& self = state();
  if (self.capture) {
    throw std::runtime_error(self.capture->is_open() ? "Graph builder is already building"
                                                     : "Cannot resume building after building has ended");
  }
  auto capture = std::make_shared<detail::Capture>(self.stream, self.body);
  capture->begin(mode);
  self.capture = std::move(capture);
}

void GraphBuilder::end_building() const {
  const detail::BuilderState& self = state();
  if (!self.capture || !self.capture->is_open()) throw std::runtime_error("Graph builder is not building");
  if (self.is_fork) throw std::runtime_error("a forked builder cannot end the building; join it instead");
  self.capture->end();
}

bool GraphBuilder::is_building() const {
  const detail::BuilderState& self = state();
  if (!self.capture || !self.capture->is_open()) return false;
  const detail::StreamScope scope(self.stream);
  detail::capture_point(scope.handle());
  return true;
}

GraphDefinition GraphBuilder::definition() const {
  const detail::BuilderState& self = state();
  if (self.is_fork)
    throw std::runtime_error("a forked builder has no graph of its own; ask the one it came from");
  if (self.body) return *self.body;
  if (!self.capture) throw std::runtime_error("there is no graph before begin_building");
  static_cast<void>(is_building());  // Throws for an invalidated capture.
  return self.capture->definition();
}

GraphDefinition GraphBuilder::finished_definition() const {
  if (!has_ended()) throw std::runtime_error("Graph has not finished building");
  return definition();
}

GraphBuilder GraphBuilder::fork() const {
  const Stream forked = open_capture(*this, "before it can be split").fork(stream());
  return {detail::make_callback_safe<detail::BuilderState>(forked, std::nullopt, state().capture, true),
          detail::handle_of(forked)};
}

std::size_t GraphBuilder::join(std::span<GraphBuilder> builders) {
  if (builders.empty()) throw std::invalid_argument("there are no builders to join");
  auto found = std::ranges::find(builders, false, &GraphBuilder::is_join_required);
  if (found == builders.end()) found = builders.begin();
  const GraphBuilder kept = *found;
  const auto capture = kept.state().capture;
  if (!capture || !capture->is_open())
    throw std::runtime_error("Graph builder must be building before it can be joined");
  for (const GraphBuilder& builder : builders) {
    if (builder.state().capture != capture)
      throw InvalidValue("only builders split from the same one can be joined");
  }
  std::exception_ptr failure;
  for (GraphBuilder& builder : builders) {
    if (builder == kept) continue;
    try {
      capture->join(builder.stream(), kept.stream());
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
    builder.close();
  }
  if (failure) std::rethrow_exception(failure);
  return found - builders.begin();
}

void GraphBuilder::join(GraphBuilder& fork) const {
  if (!fork.is_join_required() || fork == *this)
    throw std::invalid_argument("only another builder that is a fork can be joined into this one");
  std::array builders{*this, fork};
  join(builders);
  fork.close();
}

GraphNode GraphBuilder::add(const Work& work) const {
  const GraphDefinition& graph = open_capture(*this, "to add a node").definition();
  const detail::GraphLock lock(graph, &work);
  const detail::StreamScope scope(stream());
  const auto after = detail::GraphAccess::nodes(graph, detail::capture_point(scope.handle()).dependencies);
  GraphNode node = graph.add(work, after);
  CUgraphNode handle = node.native();
  CUSPID_CU(cuStreamUpdateCaptureDependencies, scope.handle(), &handle, nullptr, 1,
            CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  return node;
}

GraphCondition GraphBuilder::create_condition(std::optional<unsigned> default_value) const {
  return open_capture(*this, "to create a condition").definition().create_condition(default_value);
}

std::vector<GraphBuilder> GraphBuilder::branch(const work::Conditional& conditional) const {
  std::vector<GraphBuilder> builders;
  for (GraphDefinition& body : add(conditional).children())
    builders.emplace_back(Stream(stream().context())).state().body = std::move(body);
  return builders;
}

}  // namespace cuspid
