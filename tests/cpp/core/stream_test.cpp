#include <thread>

#include "support.hpp"

namespace cuspid {
namespace {

using StreamTest = test::DeviceTest;

TEST_F(StreamTest, CopyOutlivesTheOriginal) {
  Stream original = device().create_stream({.priority = -1});
  const Stream copy = original;
  original.close();
  EXPECT_EQ(to_host(copy, to_device(copy, std::vector{1, 2, 3})), (std::vector{1, 2, 3}));
  EXPECT_EQ(copy.priority(), -1);
}

TEST_F(StreamTest, ClosedHandleThrowsButKeepsItsHash) {
  Stream closed = stream();
  closed.close();
  EXPECT_THROWS(closed.sync(), ClosedError, "Stream has been closed");
  EXPECT_EQ(closed.native(), nullptr);
  EXPECT_EQ(closed.hash(), stream().hash());
  EXPECT_NE(closed, stream());
}

TEST_F(StreamTest, UnsupportedPriorityIsNamed) {
  EXPECT_THROWS(device().create_stream({.priority = 7}), std::invalid_argument, "priority 7 is out of range");
}

TEST_F(StreamTest, BorrowedStreamKeepsItsOwnerAndFindsItsContext) {
  auto owner = std::make_shared<Stream>(device().create_stream());
  const std::weak_ptr<Stream> watch = owner;
  Stream borrowed = Stream::from_native(owner->native(), owner);
  EXPECT_EQ(borrowed, *owner);
  owner.reset();
  EXPECT_EQ(borrowed.context(), device().context());
  borrowed.close();
  EXPECT_TRUE(watch.expired());
}

TEST_F(StreamTest, WorkLeavesAThreadWithoutAContext) {
  std::thread([] {
    const Stream own = device().create_stream();
    const auto values = to_device(Stream::legacy_default(), std::vector{7});
    own.wait(Stream::legacy_default());
    device().sync();
    EXPECT_EQ(to_host(own, values), std::vector{7});
    EXPECT_FALSE(Context::current());
  }).join();
}

TEST_F(StreamTest, EventsTimeTheWorkBetweenThem) {
  const Event start = stream().record({.timing_enabled = true});
  device().allocate(1 << 20, stream()).fill(1, stream());
  const Event end = stream().record({.timing_enabled = true});
  end.sync();
  EXPECT_TRUE(start.is_done());
  EXPECT_GT(end - start, 0);
  EXPECT_THROWS(end - stream().record(), std::runtime_error, "timing enabled");
  EXPECT_THROWS(end - device().create_event({.timing_enabled = true}), std::runtime_error,
                "must be recorded");
}

TEST_F(StreamTest, DeviceOutOfRangeNamesTheCount) {
  EXPECT_THROWS(Device(Device::count()), std::invalid_argument,
                "within [0, " + std::to_string(Device::count()));
}

}  // namespace
}  // namespace cuspid
