#include "acl/acl.h"
#include "api/boundary.h"
#include "api/data_types.h"
#include "runtime/lifecycle.h"
#include "runtime/settings.h"

using namespace foothill;
using namespace foothill::api;

aclError aclInit(const char* configPath) {
  return acl_call([&] { runtime::initialize(configPath); });
}

aclError aclFinalize() {
  return acl_call([] { runtime::finalize(); });
}

aclError aclFinalizeReference(uint64_t* refCount) {
  return acl_call([&] {
    const uint64_t remaining = runtime::release_reference();
    if (refCount != nullptr) *refCount = remaining;
  });
}

const char* aclGetRecentErrMsg() { return recent_messages(); }

const char* aclrtGetSocName() {
  const char* name = nullptr;
  acl_call([&] { name = runtime::settings().soc.c_str(); });
  // ggml uses the result unchecked, and a bad setting is reported by the next call anyway.
  return name != nullptr ? name : "";
}

size_t aclDataTypeSize(aclDataType dataType) {
  if (ACL_HIFLOAT8 <= dataType && dataType <= ACL_FLOAT8_E8M0) return 1;
  const std::optional<ElementType> type = element_type(dataType);
  return type ? size_of(*type) : 0;
}

float aclFloat16ToFloat(aclFloat16 value) { return Float16{value}.to_float(); }

aclFloat16 aclFloatToFloat16(float value) { return Float16::from(value).bits; }
