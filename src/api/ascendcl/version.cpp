#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <string_view>

#include "acl/acl.h"
#include "api/boundary.h"

using namespace foothill;
using namespace foothill::api;

namespace {

/// The edition of the vendor's toolkit whose interface Foothill follows.
constexpr std::array edition{9, 1, 0};

/// There is no driver or firmware.
constexpr std::array<std::string_view, 12> packages{
    "cann",       "runtime", "compiler",   "hccl",     "toolkit", "opp",
    "opp_kernel", "ops_cv",  "ops_legacy", "ops_math", "ops_nn",  "ops_transformer"};

void require_package(const char* name) {
  require_pointer("pkgName", name);
  const auto matches = [&](std::string_view package) {
    return std::ranges::equal(std::string_view(name), package, {},
                              [](unsigned char c) { return std::tolower(c); });
  };
  if (std::ranges::none_of(packages, matches)) {
    fail(Status::unreadable_file, "no package \"{}\" is installed", name);
  }
}

void write_edition(char* text) {
  std::strcpy(text, fmt::format("{}.{}.{}", edition[0], edition[1], edition[2]).c_str());
}

}  // namespace

aclError aclrtGetVersion(int32_t* majorVersion, int32_t* minorVersion, int32_t* patchVersion) {
  return acl_call([&] {
    require_pointer("majorVersion", majorVersion);
    require_pointer("minorVersion", minorVersion);
    require_pointer("patchVersion", patchVersion);
    *majorVersion = 1;
    *minorVersion = 0;
    *patchVersion = 0;
  });
}

aclError aclsysGetVersionStr(char* pkgName, char* versionStr) {
  return acl_call([&] {
    require_pointer("versionStr", versionStr);
    require_package(pkgName);
    write_edition(versionStr);
  });
}

aclError aclsysGetVersionNum(char* pkgName, int32_t* versionNum) {
  return acl_call([&] {
    require_pointer("versionNum", versionNum);
    require_package(pkgName);
    *versionNum = ((edition[0] * 100 + edition[1]) * 100 + edition[2]) * 1000;
  });
}

aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion* version) {
  return acl_call([&] {
    require_pointer("version", version);
    if (static_cast<size_t>(name) > ACL_PKG_NAME_OPP_KERNEL) {
      fail(Status::unreadable_file, "package {} is not installed", static_cast<int>(name));
    }
    *version = {};
    write_edition(version->version);
    std::ranges::copy(std::to_string(edition[0]), version->majorVersion);
    std::ranges::copy(std::to_string(edition[1]), version->minorVersion);
    std::ranges::copy(std::to_string(edition[2]), version->releaseVersion);
    version->patchVersion[0] = '0';
  });
}
