#include "support/api.h"

namespace foothill::test {
namespace {

using Peers = ApiTest;

TEST_F(Peers, OneDeviceCopiesToAnotherWhichWaitsThroughAnEvent) {
  const ByteTensor source({0, 3});
  ASSERT_OK(aclrtSetDevice(1));
  const ByteTensor target({9, 9});
  aclrtStream theirs = create_stream();
  for (int repeat = 0; repeat < 2; ++repeat) EXPECT_OK(aclrtDeviceEnablePeerAccess(0, 0));

  aclrtEvent copied = nullptr;
  ASSERT_OK(aclrtCreateEvent(&copied));
  Gate gate(stream);
  EXPECT_OK(
      aclrtMemcpyAsync(target.data(), 2, source.data(), 2, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
  EXPECT_OK(aclrtRecordEvent(copied, stream));
  EXPECT_OK(aclrtStreamWaitEvent(theirs, copied));
  queue_negation(target, target, theirs);
  gate.open();
  EXPECT_OK(aclrtSynchronizeStream(theirs));
  EXPECT_EQ(target.peek(), (Bytes{1, 0}));

  EXPECT_OK(aclrtDeviceDisablePeerAccess(0));
  EXPECT_REFUSED(aclrtDeviceDisablePeerAccess(1), 100000, "is the current device");
  EXPECT_REFUSED(aclrtDeviceDisablePeerAccess(2), 107001, "expected 0 to 1");
  EXPECT_OK(aclrtDestroyEvent(copied));
  EXPECT_OK(aclrtDestroyStream(theirs));
  ASSERT_OK(aclrtSetDevice(0));
}

}  // namespace
}  // namespace foothill::test
