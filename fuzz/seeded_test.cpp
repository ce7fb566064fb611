// The fuzzers' properties on seeded mutations of good inputs, quick enough for every build.

#include <elf.h>
#include <gtest/gtest.h>

#include <random>

#include "properties.hpp"

namespace cuspid::fuzz {
namespace {

void check_mutations(bool (*property)(std::string_view), const std::string& sample) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 2000; ++round) {
    std::string text = sample;
    for (unsigned edits = random() % 4; edits > 0; --edits) {
      text[random() % text.size()] =
          random() % 2 == 0 ? static_cast<char>(random()) : sample[random() % sample.size()];
    }
    if (round % 3 == 0) text.resize(random() % text.size());
    const std::vector<char> exact(text.begin(), text.end());  // With no NUL after it to hide a stray read.
    ASSERT_TRUE(property({exact.data(), exact.size()})) << "in round " << round;
  }
}

std::string cubin_with_one_kernel() {
  struct {
    Elf64_Ehdr header;
    char names[8];
    Elf64_Sym symbol;
    Elf64_Shdr sections[2];
  } file{};
  using File = decltype(file);
  file = {{.e_ident = {0x7F, 'E', 'L', 'F', ELFCLASS64},
           .e_shoff = offsetof(File, sections),
           .e_shentsize = sizeof(Elf64_Shdr),
           .e_shnum = 2},
          "kernel",
          {.st_other = 0x10},
          {{.sh_type = SHT_STRTAB, .sh_offset = offsetof(File, names), .sh_size = sizeof file.names},
           {.sh_type = SHT_SYMTAB, .sh_offset = offsetof(File, symbol), .sh_size = sizeof file.symbol}}};
  return {reinterpret_cast<const char*>(&file), sizeof file};
}

TEST(Parsers, Images) {
  const std::string cubin = cubin_with_one_kernel();
  EXPECT_EQ(detail::cubin_kernels(cubin), std::vector<std::string_view>{"kernel"});
  const std::string fatbin(
      "\x50\xED\x55\xBA\1\0\x10\0\x14\0\0\0\0\0\0\0\2\0\1\1\x10\0\0\0\4\0\0\0\0\0\0\0code", 36);
  for (const std::string& whole : {cubin, fatbin}) {
    EXPECT_EQ(detail::image_defect(whole, CodeType::cubin), std::nullopt);
    for (std::size_t size = 0; size < whole.size(); ++size) {
      ASSERT_TRUE(detail::image_defect(whole.substr(0, size), CodeType::cubin)) << "cut to " << size;
    }
    check_mutations(image, whole);
  }
}

TEST(Parsers, CacheEntries) {
  const std::string notes =
      detail::encode_notes({.symbol_mapping = {{"f<int>", "_Z1f"}}, .declarations = ".entry f()"});
  EXPECT_EQ(notes, std::string(
                       "cuspidN1\x0A\0\0\0\0\0\0\0.entry f()\6\0\0\0\0\0\0\0f<int>\4\0\0\0\0\0\0\0_Z1f", 52));
  check_mutations(cache_entry, notes);
  check_mutations(cache_entry, detail::encode_entry("key", {"value", "notes"}));
}

TEST(Parsers, Includes) {
  const std::string source =
      "\xEF\xBB\xBF#include <a.h>\r\n  # include\"b c.h\"\n/**/%:/**/inc\\\r\nlude_next <c>\n?\?=embed <d>\n"
      "#if defined(__has_include) && __has_include (<e>)\n// We include nothing, and #include no "
      "more.\n#endif // __has_include\n";
  const auto scan = detail::scan_includes(source);
  const std::vector<detail::Include> expected{
      {"a.h", false}, {"b c.h", true}, {"c", false}, {"d", false}, {"e", false}};
  EXPECT_EQ(scan.includes, expected);
  EXPECT_FALSE(scan.is_incomplete);
  for (const char* unknown :
       {"#include NAME", "#include /**/ <a>", "#include <a", "__has_include(NAME)", "__TIME__"}) {
    EXPECT_TRUE(detail::scan_includes(unknown).is_incomplete) << unknown;
  }
  check_mutations(include_scan, source);
}

TEST(Parsers, Declarations) {
  const std::string ptx =
      "// .entry no()\n.visible .entry k(.param .u64 .ptr a, .param .f32 b, .param .align 4 .b8 c[12]) { "
      "ret; }";
  const auto found = detail::parse_declarations(ptx);
  ASSERT_EQ(found.size(), 1U);
  ASSERT_EQ(found[0].parameters.size(), 3U);
  EXPECT_EQ(found[0].parameters[1].kind, ParameterKind::floating);
  EXPECT_EQ(found[0].parameters[2].size, 12U);
  check_mutations(declarations, ptx);
}

}  // namespace
}  // namespace cuspid::fuzz
