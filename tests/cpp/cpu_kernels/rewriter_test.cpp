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
                                        "=",
                                        "1.5",
                                        "struct ",
                                        "return ",
                                        "*"};
  std::mt19937 random(11);
  for (int i = 0; i < 20000; ++i) {
    std::string text;
    for (auto count = random() % 30; count > 0; --count) text += pieces[random() % pieces.size()];
    cpu::RewriteOptions options{
        true, true, {cpu::CastCare::unfolded, i % 2 == 0}, {.enters_functions = true}};
    for (int k = 0; k < 8; ++k)
      options.implicit_casts.operands[random() % 30] = cpu::ImplicitCasts::Need(k % 4);
    ASSERT_EQ(std::ranges::count(cpu::rewrite(text, options).text, '\n'), std::ranges::count(text, '\n'))
        << text;
    options.implicit_casts.marks_places = true;
    ASSERT_GE(cpu::rewrite(text, options).text.size(), std::ranges::count(text, '\n')) << text;
  }
}

TEST(ConversionWarnings, AreThoseToIntegersThatMayNotFit) {
  const auto warnings = cpu::conversion_warnings(
      "it's.cu:1: warning: overflow in conversion from 'float' to 'u8' {aka 'unsigned char'} changes value "
      "from '3.0e+2f' to '255' [-Woverflow]\n"
      "k.cu:2: warning: overflow in conversion from 'int' to 'char' changes value from '300' to '44' "
      "[-Woverflow]\n"
      "k.cu:3: warning: conversion from 'long double' to 'float' may change value [-Wfloat-conversion]\n"
      "k.cu:4: warning: conversion from 'double' to 'int' changes value from '1.5e+0' to '1' "
      "[-Wfloat-conversion]\n"
      "k.cu:5: warning: implicit conversion turns floating-point number into integer: 'real' (aka 'double') "
      "to 'long' [-Wfloat-conversion]\n"
      "k.cu:6: warning: implicit conversion turns floating-point number into integer: 'float' to 'bool' "
      "[-Wfloat-conversion]\n"
      "k.cu:7: warning: overflow in conversion from 'float' to 'int' changes value from '+Inff' to "
      "'2147483647' [-Woverflow]");
  using testing::FieldsAre;
  EXPECT_THAT(warnings, testing::ElementsAre(FieldsAre("it's.cu:1", "unsigned char", true, false),
                                             FieldsAre("k.cu:5", "long", false, false),
                                             FieldsAre("k.cu:7", "int", true, true)));
}

}  // namespace
}  // namespace cuspid::test
