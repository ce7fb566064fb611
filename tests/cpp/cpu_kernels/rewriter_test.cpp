#include <gmock/gmock.h>

#include <algorithm>
#include <random>

// The library does not export them.
#include "compiler/casts.cpp"
#include "compiler/conversion_warnings.cpp"
#include "compiler/implicit_casts.cpp"
#include "compiler/initializers.cpp"
#include "compiler/rewriter.cpp"
#include "compiler/shifts.cpp"
#include "compiler/stand_ins.cpp"
#include "compiler/subscripts.cpp"
#include "compiler/tokens.cpp"

namespace cuspid::test {
namespace {

TEST(Rewriter, FindsTheParametersAmongOtherParentheses) {
  for (const std::string head :
       {"__global__ void k(int (*a)[2], int b = f(1))",
        "only_if<g(N), decltype(h())> __global__ k<(N)>(int (*a)[2], int b = f(1))",
        "__global__ auto k(int (*a)[2], int b = f(1)) -> decltype(void(a))",
        "__global__ void k(int (*a)[2],\n int b = f(1)) noexcept(true) requires is<T>(x)"}) {
    EXPECT_THAT(cpu::rewrite(head + " {}").text,
                testing::ContainsRegex(R"(signature[0-9]+\(int \(\*a\)\[2\], int b = f\(1\)\);)"));
  }
}

TEST(Rewriter, LaunchBoundsBelongToOneKernel) {
  const std::string text =
      cpu::rewrite("__launch_bounds__(f(1, 2), 3) __global__ void a() {} __global__ void b() {}").text;
  EXPECT_THAT(text, testing::ContainsRegex(R"(, \(f\(1, 2\)\)>.*, \(0\)>)"));
}

TEST(Rewriter, OnlyTheUsersVolatileCounts) {
  EXPECT_FALSE(cpu::rewrite("# 1 \"<cuspid>/a.h\" 3\nvolatile int a;\n# 1 \"k.cu\"\nauto b = \"volatile\";")
                   .uses_volatile);
  EXPECT_TRUE(
      cpu::rewrite("# 1 \"<cuspid>/a.h\" 3\n# 1 \"k.cu\"\n__global__ void k(volatile int*);").uses_volatile);
}

TEST(Rewriter, AnyTextKeepsItsLines) {
  const std::vector<std::string> pieces{"__global__ ",
                                        "__shared__ ",
                                        "__launch_bounds__",
                                        "extern ",
                                        "asm",
                                        " volatile ",
                                        "namespace ",
                                        "name",
                                        "[]",
                                        "[",
                                        "(",
                                        "(",
                                        ")",
                                        ")",
                                        "{",
                                        "}",
                                        ";",
                                        ",",
                                        "\"",
                                        "\"\"",
                                        "'",
                                        "\\",
                                        "R\"x(",
                                        ")x\"",
                                        "1'0",
                                        "\n",
                                        "\n# 7 \"k.cu\"\n",
                                        "#",
                                        "->",
                                        "é",
                                        "int ",
                                        "static_cast<",
                                        ">",
                                        "<<",
                                        "<<=",
                                        ":",
                                        ".",
                                        "typedef ",
                                        "*"};
  std::mt19937 random(11);
  for (int i = 0; i < 20000; ++i) {
    std::string text;
    for (auto count = random() % 30; count > 0; --count) text += pieces[random() % pieces.size()];
    ASSERT_EQ(std::ranges::count(cpu::rewrite(text, {true, true, {cpu::CastCare::unfolded, i % 2 == 0}}).text,
                                 '\n'),
              std::ranges::count(text, '\n'))
        << text;
  }
}

}  // namespace
}  // namespace cuspid::test
