#include "foothill/pool.h"

#include "api/boundary.h"
#include "runtime/memory.h"

using namespace foothill;
using namespace foothill::api;

void foothillMarkAllocated(const void* block, size_t size) {
  acl_call([&] { runtime::mark_pool_block(block, size); });
}

void foothillMarkFreed(const void* block) {
  acl_call([&] { runtime::unmark_pool_block(block); });
}
