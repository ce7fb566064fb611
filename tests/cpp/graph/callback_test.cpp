#include "graph/graph_test_support.hpp"

namespace cuspid::test {
namespace {

using CallbackTest = GraphTest;

TEST_F(CallbackTest, CompletionFollowsTheWorkBeforeIt) {
  std::promise<void> gate;
  std::atomic<int> calls = 0;
  enqueue_callback(stream(), [&, open = gate.get_future().share()] {
    open.wait();
    ++calls;
  });
  std::future<void> of_event = completion(stream().record());
  std::future<void> of_stream = completion(stream());
  EXPECT_EQ(of_event.wait_for(std::chrono::milliseconds(5)), std::future_status::timeout);
  EXPECT_EQ(of_stream.wait_for(std::chrono::milliseconds(0)), std::future_status::timeout);
  gate.set_value();
  of_event.get();
  of_stream.get();
  EXPECT_EQ(calls, 1);
}

TEST_F(CallbackTest, AnExceptionReachesTheHandler) {
  static std::exception_ptr caught;
  const auto previous =
      set_callback_error_handler([](const std::exception_ptr& error) noexcept { caught = error; });
  enqueue_callback(stream(), [] { throw std::logic_error("from the callback"); });
  completion(stream()).get();
  set_callback_error_handler(previous);
  ASSERT_TRUE(caught);
  EXPECT_THROWS(std::rethrow_exception(std::exchange(caught, nullptr)), std::logic_error,
                "from the callback");
}

TEST_F(CallbackTest, WithoutAHandlerAnExceptionIsPrinted) {
  testing::internal::CaptureStderr();
  enqueue_callback(stream(), [] { throw std::logic_error("from the callback"); });
  completion(stream()).get();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "cuspid: a host callback threw: from the callback\n");
}

TEST_F(CallbackTest, WhatItCapturesIsDestroyedOnAnotherThread) {
  std::promise<std::thread::id> called_on;
  const auto destroyed_on = std::make_shared<std::promise<std::thread::id>>();
  auto destruction = destroyed_on->get_future();
  std::promise<void> gate;
  {
    const Owner captured(
        nullptr, [destroyed_on](const void*) { destroyed_on->set_value(std::this_thread::get_id()); });
    enqueue_callback(stream(), [&, captured, open = gate.get_future().share()] {
      open.wait();
      called_on.set_value(std::this_thread::get_id());
    });
  }
  gate.set_value();
  EXPECT_NE(called_on.get_future().get(), destruction.get());
  stream().sync();
}

}  // namespace
}  // namespace cuspid::test
