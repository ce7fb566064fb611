// These run against NVRTC too, which pins down what the CPU device's compiler must answer.

#include <gmock/gmock.h>
#include <nvrtc.h>

#include <vector>

#include "support.hpp"

#define NVRTC(name, ...) reinterpret_cast<decltype(&name)>(::cuspid::native::nvrtc_symbol(#name))(__VA_ARGS__)

namespace cuspid::test {
namespace {

using testing::HasSubstr;

class NvrtcCalls : public testing::Test {
 protected:
  void TearDown() override { NVRTC(nvrtcDestroyProgram, &program); }

  void create(const char* source, const std::vector<const char*>& headers = {},
              const std::vector<const char*>& names = {}) {
    ASSERT_EQ(NVRTC(nvrtcCreateProgram, &program, source, "k.cu", static_cast<int>(names.size()),
                    headers.data(), names.data()),
              NVRTC_SUCCESS);
  }

  nvrtcResult compile(const std::vector<const char*>& options) {
    return NVRTC(nvrtcCompileProgram, program, static_cast<int>(options.size()), options.data());
  }

  std::string log() {
    std::size_t size = 0;
    NVRTC(nvrtcGetProgramLogSize, program, &size);
    std::string text(size, '\0');
    NVRTC(nvrtcGetProgramLog, program, text.data());
    return text;
  }

  std::size_t cubin_size() {
    std::size_t size = 1;
    EXPECT_EQ(NVRTC(nvrtcGetCUBINSize, program, &size), NVRTC_SUCCESS);
    return size;
  }

  nvrtcProgram program = nullptr;
};

TEST_F(NvrtcCalls, HeadersAndMacrosReachTheSource) {
  create(
      "#include \"a/one.h\"\n#include <../two.h>\n#ifdef GONE\n#error\n#endif\n"
      "static_assert(ONE + TWO + THREE + FOUR == 10 && __CUDA_ARCH__ == 900 && __cplusplus > 201703);",
      {"#define ONE 1", "#define TWO 2"}, {"a/one.h", "../two.h"});
  EXPECT_EQ(compile({"--gpu-architecture=sm_90a", "-DTHREE=3", "--define-macro=FOUR=4", "-DGONE", "-UGONE",
                     "-std=c++20"}),
            NVRTC_SUCCESS)
      << log();
  EXPECT_GT(cubin_size(), 0);
}

TEST_F(NvrtcCalls, NameExpressionsAreLoweredByACompilation) {
  create("namespace n { template <int> __global__ void k(float*) {} __constant__ int table[4]; }");
  const char* symbol = nullptr;
  EXPECT_EQ(NVRTC(nvrtcAddNameExpression, program, "n::k<1 + 2>"), NVRTC_SUCCESS);
  EXPECT_EQ(NVRTC(nvrtcAddNameExpression, program, "&n::table"), NVRTC_SUCCESS);
  EXPECT_EQ(NVRTC(nvrtcGetLoweredName, program, "&n::table", &symbol),
            NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
  ASSERT_EQ(compile({"-arch=compute_80"}), NVRTC_SUCCESS) << log();
  EXPECT_EQ(cubin_size(), 0);
  EXPECT_EQ(NVRTC(nvrtcGetLoweredName, program, "n::k<1 + 2>", &symbol), NVRTC_SUCCESS);
  EXPECT_STREQ(symbol, "_ZN1n1kILi3EEEvPf");
  EXPECT_EQ(NVRTC(nvrtcGetLoweredName, program, "&n::table", &symbol), NVRTC_SUCCESS);
  EXPECT_STREQ(symbol, "_ZN1n5tableE");
  EXPECT_EQ(NVRTC(nvrtcGetLoweredName, program, "n::k<3>", &symbol), NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
  EXPECT_EQ(NVRTC(nvrtcAddNameExpression, program, "n::k<4>"),
            NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
}

TEST_F(NvrtcCalls, WarningsAndErrorsGoToTheLog) {
  create("__global__ void k() { int spare; }\n#ifdef BAD\n#error so bad\n#endif");
  EXPECT_EQ(compile({}), NVRTC_SUCCESS);
  EXPECT_THAT(log(), testing::AllOf(HasSubstr("k.cu"), HasSubstr("warning"), HasSubstr("int spare;")));
  EXPECT_EQ(compile({"-DBAD"}), NVRTC_ERROR_COMPILATION);
  EXPECT_THAT(log(), HasSubstr("so bad"));
}

TEST_F(NvrtcCalls, BadOptionsAreRefused) {
  create("");
  for (const char* option :
       {"--no-such-option", "-arch=sm_1", "-arch=hopper", "-arch=sm_90x", "--std=c++19", "word"}) {
    EXPECT_EQ(compile({option}), NVRTC_ERROR_INVALID_OPTION) << option;
    EXPECT_THAT(log(), HasSubstr("error"));
  }
}

TEST_F(NvrtcCalls, NullPointersAreRefused) {
  std::size_t size = 0;
  EXPECT_EQ(NVRTC(nvrtcCreateProgram, &program, nullptr, "k.cu", 0, nullptr, nullptr),
            NVRTC_ERROR_INVALID_INPUT);
  EXPECT_EQ(NVRTC(nvrtcCreateProgram, &program, "", "k.cu", 1, nullptr, nullptr), NVRTC_ERROR_INVALID_INPUT);
  EXPECT_EQ(NVRTC(nvrtcCompileProgram, nullptr, 0, nullptr), NVRTC_ERROR_INVALID_PROGRAM);
  EXPECT_EQ(NVRTC(nvrtcGetCUBINSize, nullptr, &size), NVRTC_ERROR_INVALID_PROGRAM);
  EXPECT_EQ(NVRTC(nvrtcVersion, nullptr, nullptr), NVRTC_ERROR_INVALID_INPUT);
  create("");
  EXPECT_EQ(NVRTC(nvrtcGetProgramLogSize, program, nullptr), NVRTC_ERROR_INVALID_INPUT);
  EXPECT_EQ(NVRTC(nvrtcCompileProgram, program, -1, nullptr), NVRTC_ERROR_INVALID_INPUT);
}

TEST_F(NvrtcCalls, TheCpuDeviceMakesNoCodeForGpus) {
  if (!on_cpu_device()) GTEST_SKIP() << "needs CUSPID_DEVICE=cpu";
  create("");
  std::size_t size = 0;
  EXPECT_NE(NVRTC(nvrtcGetPTXSize, program, &size), NVRTC_SUCCESS);
  EXPECT_THAT(log(), HasSubstr("makes no PTX"));
  EXPECT_EQ(compile({"-dlto"}), NVRTC_ERROR_INVALID_OPTION);
  EXPECT_THAT(log(), HasSubstr("makes no LTO-IR"));
}

}  // namespace
}  // namespace cuspid::test
