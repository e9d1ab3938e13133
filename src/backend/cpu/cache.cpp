#include "backend/cpu/cache.h"

#include <atomic>

#include "backend/cpu/simd/targets.h"

namespace foothill::cpu {
namespace {

std::atomic<int64_t> most_cached_traffic = usual_cached_traffic;

}  // namespace

Stores stores_for(int64_t traffic) {
  const int64_t most = most_cached_traffic;
  if (traffic <= most) return Stores::cached;
  // On AVX2 processors streaming is slow enough that a cache which holds only a part still wins.
  const bool is_narrow = simd::current_target() == "avx2";
  return is_narrow && traffic <= most + most / 3 ? Stores::cached : Stores::streamed;
}

void set_cached_traffic(int64_t bytes) { most_cached_traffic = bytes; }

}  // namespace foothill::cpu
