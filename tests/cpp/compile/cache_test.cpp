#include <list>
#include <random>
#include <thread>

#include "compile/scratch_folder.hpp"
#include "support.hpp"

namespace cuspid {
namespace {

/// Checks a cache with a cap of 100 bytes against a plain list in order of use.
void expect_least_recently_used_order(BoundedCache& cache) {
  std::list<std::pair<std::string, std::string>> model;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int step = 0; step < 400; ++step) {
    const std::string key = std::to_string(random() % 8);
    const auto known = std::ranges::find(model, key, &std::pair<std::string, std::string>::first);
    const bool is_known = known != model.end();
    if (const unsigned action = random() % 5; action < 2) {
      ASSERT_EQ(cache.get(key), is_known ? std::optional(CacheEntry{known->second}) : std::nullopt)
          << "step " << step;
      if (is_known) model.splice(model.begin(), model, known);
    } else {
      if (is_known) model.erase(known);
      if (action == 2) {
        ASSERT_EQ(cache.erase(key), is_known) << "step " << step;
        continue;
      }
      model.emplace_front(key, std::string(random() % 50, 'x'));
      cache.put(key, {model.front().second});
      std::size_t bytes = 0;
      model.remove_if([&](const auto& entry) { return (bytes += entry.second.size()) > 100; });
    }
  }
  EXPECT_EQ(cache.usage().entries, model.size());
  cache.clear();
  EXPECT_EQ(cache.usage().bytes, 0U);
}

void expect_threads_to_share(BoundedCache& cache) {
  const auto churn = [&](char fill) {
    for (int i = 0; i < 100; ++i) {
      cache.put(std::to_string(i % 20), {std::string(10, fill), ""});
      if (const auto entry = cache.get(std::to_string(i % 7))) {
        EXPECT_EQ(entry->value, std::string(10, entry->value[0]));
      }
    }
  };
  {
    const std::jthread other(churn, 'a');
    churn('b');
  }
  EXPECT_EQ(cache.usage().bytes, 100U);
}

TEST(Cache, InMemory) {
  MemoryCache cache(100);
  expect_least_recently_used_order(cache);
  expect_threads_to_share(cache);
  EXPECT_THROWS(MemoryCache(0), std::invalid_argument, "positive");
}

TEST(Cache, OnDisk) {
  const test::ScratchFolder folder;
  DiskCache cache(folder.path, 100);
  expect_least_recently_used_order(cache);
  expect_threads_to_share(cache);
}

}  // namespace
}  // namespace cuspid
