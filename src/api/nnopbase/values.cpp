// Scalars, arrays and lists.

#include <vector>

#include "aclnn/acl_meta.h"
#include "api/boundary.h"
#include "api/data_types.h"
#include "runtime/descriptors.h"

using namespace foothill;
using namespace foothill::api;

using runtime::descriptors;
using runtime::Handle;
using runtime::Registry;

namespace {

/// A longer array or list is a mistake, and must not be read.
constexpr uint64_t max_length = uint64_t{1} << 28;

template <typename Stored, typename Given>
std::vector<Stored> read_array(const Given* value, uint64_t size) {
  require(size <= max_length, "`size` is {}; expected at most {}", size, max_length);
  if (size > 0) require_pointer("value", value);
  return std::vector<Stored>(value, value + size);
}

template <typename Member, typename Given>
Handle add_list(Registry<std::vector<Handle>>& lists, Registry<Member>& members, const Given* value,
                uint64_t size) {
  std::vector<Handle> list = read_array<Handle>(value, size);
  for (size_t index = 0; index < size; ++index) {
    if (list[index] != nullptr) members.require_alive(fmt::format("value[{}]", index), list[index]);
  }
  return lists.add(std::move(list));
}

template <typename T>
void destroy(Registry<T>& registry, std::string_view name, Handle handle) {
  if (handle != nullptr) registry.remove(name, handle);
}

template <typename Member>
void destroy_list(Registry<std::vector<Handle>>& lists, Registry<Member>& members, Handle list) {
  if (list == nullptr) return;
  for (const Handle member : lists.remove("array", list)) {
    if (member == nullptr) continue;
    members.discard(
        "array", member,
        "a member of `array` was destroyed already; a list owns its members, and destroys them");
  }
}

template <typename T>
void get_size(Registry<std::vector<T>>& registry, Handle array, uint64_t* size) {
  require_pointer("size", size);
  *size = registry.with("array", array, [](const std::vector<T>& found) { return found.size(); });
}

}  // namespace

aclScalar* aclCreateScalar(void* value, aclDataType dataType) {
  return create<aclScalar>([&] {
    require_pointer("value", value);
    const std::optional<ElementType> type = element_type(dataType);
    require(type.has_value(), "`dataType` is {}, which no scalar has", static_cast<int>(dataType));
    return descriptors().scalars.add(Scalar(*type, value));
  });
}

aclnnStatus aclDestroyScalar(const aclScalar* scalar) {
  return aclnn_call([&] { destroy(descriptors().scalars, "scalar", scalar); });
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) {
  return create<aclIntArray>(
      [&] { return descriptors().int_arrays.add(read_array<int64_t>(value, size)); });
}

aclnnStatus aclDestroyIntArray(const aclIntArray* array) {
  return aclnn_call([&] { destroy(descriptors().int_arrays, "array", array); });
}

aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* size) {
  return aclnn_call([&] { get_size(descriptors().int_arrays, array, size); });
}

aclFloatArray* aclCreateFloatArray(const float* value, uint64_t size) {
  return create<aclFloatArray>(
      [&] { return descriptors().float_arrays.add(read_array<float>(value, size)); });
}

aclnnStatus aclDestroyFloatArray(const aclFloatArray* array) {
  return aclnn_call([&] { destroy(descriptors().float_arrays, "array", array); });
}

aclnnStatus aclGetFloatArraySize(const aclFloatArray* array, uint64_t* size) {
  return aclnn_call([&] { get_size(descriptors().float_arrays, array, size); });
}

aclBoolArray* aclCreateBoolArray(const bool* value, uint64_t size) {
  // Read as bytes, as a caller in another language may store any of them for true.
  const auto* bytes = reinterpret_cast<const uint8_t*>(value);
  return create<aclBoolArray>(
      [&] { return descriptors().bool_arrays.add(read_array<bool>(bytes, size)); });
}

aclnnStatus aclDestroyBoolArray(const aclBoolArray* array) {
  return aclnn_call([&] { destroy(descriptors().bool_arrays, "array", array); });
}

aclnnStatus aclGetBoolArraySize(const aclBoolArray* array, uint64_t* size) {
  return aclnn_call([&] { get_size(descriptors().bool_arrays, array, size); });
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size) {
  return create<aclTensorList>(
      [&] { return add_list(descriptors().tensor_lists, descriptors().tensors, value, size); });
}

aclnnStatus aclDestroyTensorList(const aclTensorList* array) {
  return aclnn_call(
      [&] { destroy_list(descriptors().tensor_lists, descriptors().tensors, array); });
}

aclnnStatus aclGetTensorListSize(const aclTensorList* array, uint64_t* size) {
  return aclnn_call([&] { get_size(descriptors().tensor_lists, array, size); });
}

aclScalarList* aclCreateScalarList(const aclScalar* const* value, uint64_t size) {
  return create<aclScalarList>(
      [&] { return add_list(descriptors().scalar_lists, descriptors().scalars, value, size); });
}

aclnnStatus aclDestroyScalarList(const aclScalarList* array) {
  return aclnn_call(
      [&] { destroy_list(descriptors().scalar_lists, descriptors().scalars, array); });
}

aclnnStatus aclGetScalarListSize(const aclScalarList* array, uint64_t* size) {
  return aclnn_call([&] { get_size(descriptors().scalar_lists, array, size); });
}
