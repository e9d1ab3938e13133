#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "aclnn/aclnn_base.h"
#include "support/api.h"

namespace foothill::test {
namespace {

using testing::HasSubstr;

int init_with(const std::string& config) {
  const std::string path = testing::TempDir() + "foothill config " + std::to_string(getpid());
  std::ofstream(path, std::ios::binary) << config;
  const int status = aclInit(path.c_str());
  std::filesystem::remove(path);
  return status;
}

TEST(Lifecycle, RepeatsAreRefusedAndAFreshStartWorks) {
  for (int round = 0; round < 2; ++round) {
    ASSERT_OK(aclInit(nullptr));
    EXPECT_REFUSED(aclInit(nullptr), 100002, "already initialised");
    EXPECT_OK(aclrtSetDevice(0));
    EXPECT_OK(aclFinalize());
    EXPECT_REFUSED(aclFinalize(), 100037, "no aclInit left");
    int32_t device = -1;
    EXPECT_REFUSED(aclrtGetDevice(&device), 107002, "was reset");
  }
}

TEST(Lifecycle, TheLastReferenceTearsDown) {
  ASSERT_OK(aclInit(nullptr));
  EXPECT_REFUSED(aclInit(nullptr), 100002, "");
  ASSERT_OK(aclrtSetDevice(0));
  uint64_t remaining = 9;
  EXPECT_OK(aclFinalizeReference(&remaining));
  EXPECT_EQ(remaining, 1);
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_OK(aclFinalizeReference(nullptr));
  EXPECT_REFUSED(aclrtSynchronizeDevice(), 107002, "was reset");
}

TEST(Lifecycle, FinalizeWaitsForWorkAndLeavesMemoryToBeFreed) {
  ASSERT_OK(aclInit(nullptr));
  ASSERT_OK(aclrtSetDevice(0));
  const ByteTensor x({0, 5});
  aclrtStream stream = create_stream();
  Gate gate(stream);
  queue_negation(x, x, stream);
  gate.open_soon();
  EXPECT_OK(aclFinalize());
  EXPECT_EQ(x.peek(), (Bytes{1, 0}));
  EXPECT_REFUSED(aclrtMemsetAsync(x.data(), 2, 0, 2, stream), 107017, "was released");
  EXPECT_OK(aclrtDestroyStream(stream));
}

TEST(Lifecycle, TheOperatorLibraryNeedsNoStart) {
  EXPECT_OK(aclnnInit("any path"));
  EXPECT_OK(aclnnFinalize());
}

TEST(Lifecycle, AConfigurationReadsTheSameHoweverItWasSaved) {
  for (const char* config : {"{}", "\xEF\xBB\xBF{}", "{\r\n\t\"dump\": {}\r\n}\r\n", " {} \n\n"}) {
    ASSERT_OK(init_with(config)) << config;
    EXPECT_OK(aclFinalize());
  }
}

TEST(Lifecycle, ABadConfigurationIsRefusedAndStartsNothing) {
  EXPECT_REFUSED(aclInit("/no/such/acl.json"), 100003, "/no/such/acl.json: No such file");
  EXPECT_REFUSED(aclInit("/"), 100003, "Is a directory");
  EXPECT_REFUSED(init_with("{\n  \"dump\" 1}"), 100006, "line 2, column 10");
  EXPECT_REFUSED(init_with("\xEF\xBB\xBF{\r\n  \"dump\" 1}"), 100006, "line 2, column 10");
  EXPECT_REFUSED(init_with("{\"dump\": {"), 100006, "line 1, column 11");
  EXPECT_REFUSED(init_with("[]"), 100006, "expected an object");
  EXPECT_REFUSED(init_with(R"({"err_msg_mode": "2"})"), 100006, "err_msg_mode");
  EXPECT_REFUSED(aclFinalize(), 100037, "");
}

TEST(Messages, ComeNewestFirstAndAreClearedByReading) {
  aclrtGetDeviceCount(nullptr);
  aclrtGetRunMode(nullptr);
  EXPECT_EQ(take_messages(),
            "aclrtGetRunMode: `runMode` is null (error 100000)\n"
            "aclrtGetDeviceCount: `count` is null (error 100000)");
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
}

TEST(Messages, DoNotPileUp) {
  for (int call = 0; call < 1000; ++call) aclrtGetRunMode(nullptr);
  EXPECT_EQ(std::ranges::count(take_messages(), '\n') + 1, 16);
}

TEST(Messages, BelongToTheirThreadUnlessConfiguredOtherwise) {
  const auto after_failure_elsewhere = [](const std::string& mode) {
    EXPECT_OK(init_with("\xEF\xBB\xBF{\r\n\"err_msg_mode\": \"" + mode + "\"\r\n}"));
    std::thread([] { aclrtGetRunMode(nullptr); }).join();
    EXPECT_OK(aclFinalize());
    return take_messages();
  };
  EXPECT_THAT(after_failure_elsewhere("1"), HasSubstr("aclrtGetRunMode"));
  EXPECT_EQ(after_failure_elsewhere("0"), "");
}

TEST(Messages, ArePrintedAtTheErrorLogLevel) {
  const auto printed = [](const std::string& level) {
    const ScopedVariable variable("ASCEND_GLOBAL_LOG_LEVEL", level);
    testing::internal::CaptureStderr();
    EXPECT_REFUSED(aclrtGetRunMode(nullptr), 100000, "");
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(printed("3"), "foothill: aclrtGetRunMode: `runMode` is null (error 100000)\n");
  EXPECT_EQ(printed("4"), "");
  EXPECT_EQ(printed(""), "");
}

[[noreturn]] void exit_with_work_queued() {
  aclInit(nullptr);
  aclrtSetDevice(0);
  static const auto* const x = new ByteTensor(Bytes(large));
  for (aclrtStream stream : {create_stream(), create_stream(), aclrtStream{}}) {
    for (int call = 0; call < 100; ++call) queue_negation(*x, *x, stream);
  }
  [[maybe_unused]] static const auto* const never_opened = new Gate(create_stream());
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

TEST(LifecycleDeathTest, AProgramMayEndWithWorkQueuedAndNothingReleased) {
  EXPECT_EXIT(exit_with_work_queued(), testing::ExitedWithCode(0), "^$");
}

[[noreturn]] void exit_with_late_teardown() {
  // Registered before the API is first used, so it runs after the destructors of any statics there.
  static aclrtStream stream = nullptr;
  std::atexit([] {
    const bool released = aclrtDestroyStream(stream) == 0 && aclFinalize() == 0;
    std::_Exit(released && aclFinalize() != 0 && !take_messages().empty() ? 0 : 1);
  });
  aclInit(nullptr);
  aclrtSetDevice(0);
  stream = create_stream();
  Gate(stream).open();
  std::exit(2);
}

TEST(LifecycleDeathTest, StaticDestructorsMayStillCallTheApi) {
  EXPECT_EXIT(exit_with_late_teardown(), testing::ExitedWithCode(0), "^$");
}

TEST(Versions, AgreeWithEachOther) {
  std::string package = "runtime";
  std::array<char, ACL_PKG_VERSION_MAX_SIZE> text{};
  EXPECT_OK(aclsysGetVersionStr(package.data(), text.data()));
  EXPECT_STREQ(text.data(), "9.1.0");
  int32_t number = 0;
  EXPECT_OK(aclsysGetVersionNum(package.data(), &number));
  EXPECT_EQ(number, 90100000);
  aclCANNPackageVersion version;
  EXPECT_OK(aclsysGetCANNVersion(ACL_PKG_NAME_CANN, &version));
  EXPECT_STREQ(version.version, "9.1.0");
  EXPECT_STREQ(version.minorVersion, "1");
  std::array<int32_t, 3> parts{};
  EXPECT_OK(aclrtGetVersion(&parts[0], &parts[1], &parts[2]));
  EXPECT_EQ(parts[0], 1);

  package = "driver";
  EXPECT_REFUSED(aclsysGetVersionStr(package.data(), text.data()), 100003, "driver");
  EXPECT_REFUSED(aclsysGetCANNVersion(ACL_PKG_NAME_DRIVER, &version), 100003, "not installed");
}

}  // namespace
}  // namespace foothill::test
