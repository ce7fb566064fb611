#include "cuspid/checkpoint.hpp"

#include <unistd.h>

#include <random>

#include "support.hpp"

namespace cuspid::test {
namespace {

TEST(HardwareCheckpoint, AUuidIsReadWhereverItsHyphensAreAndOnlyWhenWhole) {
  std::mt19937 random(8);
  for (int round = 0; round < 500; ++round) {
    checkpoint::Uuid uuid;
    std::string text;
    for (std::uint8_t& byte : uuid.bytes) {
      byte = static_cast<std::uint8_t>(random());
      text += {"0123456789abcdef"[byte / 16], "0123456789ABCDEF"[byte % 16]};
    }
    for (auto hyphens = random() % 6; hyphens > 0; --hyphens) text.insert(random() % text.size(), "-");
    EXPECT_EQ(checkpoint::Uuid::parse(text).bytes, uuid.bytes);
    const std::size_t digit = text.find_first_not_of('-', random() % text.size());
    text[digit] = "-gx+ \0"[random() % 6];
    EXPECT_THROWS(checkpoint::Uuid::parse(text), std::invalid_argument, "32 hex digits");
  }
}

TEST(HardwareCheckpoint, BadNumbersAreRefusedWithoutADriver) {
  EXPECT_THROWS(checkpoint::Process(1LL << 32), std::invalid_argument, "got 4294967296");
  EXPECT_THROWS(checkpoint::Process(getpid()).lock(std::chrono::hours(-1)), std::invalid_argument,
                "timeout_ms");
}

}  // namespace
}  // namespace cuspid::test
