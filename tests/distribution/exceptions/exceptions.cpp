// A wheel's library has parts of another compiler's libstdc++ in it. Exceptions must cross all the same.

#include <cuspid/cuspid.hpp>
#include <filesystem>
#include <iostream>

namespace {

struct Refusal {
  int reason;
};

struct RefusingResource : cuspid::MemoryResource {
  cuspid::Buffer allocate(std::size_t, const cuspid::Stream&) override { throw Refusal{7}; }
  void deallocate(void*, std::size_t, const cuspid::Stream&) override {}
  bool is_device_accessible() const override { return true; }
  bool is_host_accessible() const override { return false; }
  int device_id() const override { return 0; }
};

template <class Exception>
bool crosses(const char* name, auto call, auto is_whole) {
  bool passed = false;
  try {
    call();
  } catch (const Exception& error) {
    passed = is_whole(error) && std::current_exception() != nullptr;
  }
  passed = passed && std::uncaught_exceptions() == 0;
  std::cout << name << (passed ? " crosses\n" : " does not cross\n");
  return passed;
}

}  // namespace

int main() {
  const cuspid::Stream stream = cuspid::Device().create_stream();
  const bool all_cross =
      crosses<cuspid::CompileError>(
          "cuspid's error", [] { (void)cuspid::compile("nonsense"); },
          [](const auto& error) { return error.code() != 0; }) &&
      crosses<std::invalid_argument>(
          "a standard error", [] { (void)cuspid::Device().create_stream({.priority = 1000}); },
          [](const auto& error) { return std::string(error.what()).find("1000") != std::string::npos; }) &&
      crosses<std::filesystem::filesystem_error>(
          "a file's error", [] { cuspid::DiskCache("/dev/null/cache").put("key", {}); },
          [](const auto& error) {
            return error.code() == std::errc::not_a_directory &&
                   error.path1().string().starts_with("/dev/null");
          }) &&
      crosses<Refusal>(
          "the program's own error",
          [&] {
            const auto upstream = std::make_shared<RefusingResource>();
            (void)std::make_shared<cuspid::CachingMemoryResource>(upstream)->allocate(8, stream);
          },
          [](const Refusal& refusal) { return refusal.reason == 7; });
  return all_cross ? 0 : 1;
}
