// Runs the work of streams. Each stream that can go on has a thread to itself, so none can hold up another.

#include <algorithm>
#include <deque>

#include "context/stream.hpp"
#include "driver/lock.hpp"

namespace cuspid::cpu::driver {
namespace {

struct Workers {
  std::deque<std::shared_ptr<Stream>> unserved;
  std::condition_variable wake;
  int available = 0;
};
Workers& workers = *new Workers;

void run_operation(const Stream::Operation& operation, Context& context) {
  if (!operation.run || (context.fault && operation.after_fault == AfterFault::skip)) return;
  try {
    operation.run();
  } catch (const Failure& failure) {
    if (!context.fault) context.fault = failure;
  } catch (const std::exception& error) {
    if (!context.fault) context.fault = {CUDA_ERROR_LAUNCH_FAILED, error.what()};
  }
}

void work();

void summon_worker() {
  if (workers.available > 0) return workers.wake.notify_one();
  std::thread(work).detach();
  ++workers.available;
}

/// Returns when the stream is idle or has to wait for another, which will then hand it to a worker again.
void serve(Stream& stream) {
  while (!stream.queue.empty()) {
    const Stream::Operation& next = stream.queue.front();
    if (const auto ahead = std::ranges::find_if_not(next.after, &Point::is_reached);
        ahead != next.after.end()) {
      ahead->stream->waiters.emplace(ahead->operations, stream.shared_from_this());
      return;
    }
    run_operation(next, *stream.context);
    stream.queue.pop_front();
    ++stream.completed;
    stream.progress.notify_all();
    while (auto waiter = stream.waiters.extract(stream.completed)) {
      summon_worker();
      workers.unserved.push_back(std::move(waiter.mapped()));
    }
  }
  stream.context->busy_streams.erase(&stream);
}

void work() {
  std::unique_lock lock(driver_mutex);
  while (workers.wake.wait_for(lock, std::chrono::seconds(10), [] { return !workers.unserved.empty(); })) {
    const auto stream = std::move(workers.unserved.front());
    workers.unserved.pop_front();
    --workers.available;
    // Each worker summons the next, so a burst of short jobs does not start a thread for each.
    if (!workers.unserved.empty()) summon_worker();
    serve(*stream);
    ++workers.available;
  }
  --workers.available;
}

}  // namespace

bool Point::is_reached() const { return stream == nullptr || stream->completed >= operations; }

void Point::wait() const {
  const Point copy = *this;  // Another thread may change the original while the mutex is free.
  if (!copy.is_reached()) wait_until(copy.stream->progress, [&] { return copy.is_reached(); });
}

std::vector<Point> implicit_dependencies(const Stream& stream) {
  std::vector<Point> points;
  const Context& context = *stream.context;
  if (stream.is_legacy()) {
    for (Stream* other : context.busy_streams) {
      if (other != &stream && other->is_blocking()) points.push_back(other->tail());
    }
  } else if (stream.is_blocking() && context.busy_streams.contains(context.legacy_stream.get())) {
    points.push_back(context.legacy_stream->tail());
  }
  return points;
}

Point enqueue(Stream& stream, std::function<void()> run, std::vector<Point> after, AfterFault after_fault) {
  for (Point& point : implicit_dependencies(stream)) after.push_back(std::move(point));
  std::erase_if(after, [](const Point& point) { return point.is_reached(); });
  if (!run && after.empty()) return stream.tail();
  if (stream.queue.empty()) {
    summon_worker();
    workers.unserved.push_back(stream.shared_from_this());
    stream.context->busy_streams.insert(&stream);
  }
  stream.queue.push_back({std::move(after), std::move(run), after_fault});
  ++stream.submitted;
  return stream.tail();
}

void finish(const Point& point) {
  const std::shared_ptr<Stream> stream = point.stream;
  point.wait();
  if (stream != nullptr) stream->context->check();
}

void drain(Context& context) {
  std::vector<Point> tails;
  tails.reserve(context.busy_streams.size());
  for (Stream* stream : context.busy_streams) tails.push_back(stream->tail());
  for (const Point& tail : tails) tail.wait();
}

}  // namespace cuspid::cpu::driver
