#include "api/opapi/call.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

#include "api/boundary.h"
#include "api/data_types.h"
#include "runtime/descriptors.h"
#include "runtime/settings.h"

namespace foothill::api {
namespace {

/// No memory is this large, and below it a kernel's address arithmetic cannot overflow.
constexpr int64_t max_tensor_bytes = int64_t{1} << 60;

constexpr uint64_t checked_workspace_bytes = 512;

/// Refuses a tensor too large to exist. Clears the strides that no element uses, as clients leave
/// any value in them.
void require_representable(Tensor& tensor) {
  const int64_t max_elements = max_tensor_bytes >> std::countr_zero<unsigned>(size_of(tensor.type));
  const bool empty = tensor.empty();
  int64_t count = 1;
  int64_t last = tensor.offset;
  bool count_fits = true;
  bool span_fits = true;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t extent = std::max<int64_t>(tensor.shape[axis], 1);
    if (extent == 1 || empty) tensor.strides[axis] = 0;
    int64_t span = 0;
    count_fits &= !__builtin_mul_overflow(count, extent, &count);
    span_fits &= !__builtin_mul_overflow(extent - 1, tensor.strides[axis], &span) &&
                 !__builtin_add_overflow(last, span, &last);
  }
  require(count_fits && (empty || count <= max_elements),
          "`{}` is {}, whose element count overflows the limit of 2^60 bytes", tensor.name,
          tensor.shape);
  require(span_fits && last < max_elements,
          "`{}` is {} with strides {} and offset {}, which overflows the limit of 2^60 bytes",
          tensor.name, tensor.shape, tensor.strides, tensor.offset);
}

void require_null(std::string_view name, const void* option) {
  require(option == nullptr, "`{}` is given, and Foothill does not support it; expected null",
          name);
}

void require_plain(std::string_view name, const runtime::TensorDescriptor& tensor, bool is_weight) {
  if (is_weight && tensor.format == ACL_FORMAT_FRACTAL_NZ) {
    require(tensor.storage_shape.size() <= 2,
            "`{}` has aclFormat {} and storageDims {}, so it is stored in blocks, which is not "
            "supported; pass it as ND, or as aclnnTransMatmulWeight left it",
            name, tensor.format, describe(tensor.storage_shape));
    return;
  }
  require(is_plain_format(tensor.format),
          "`{}` has aclFormat {}; expected ND, or another that does not store blocks", name,
          tensor.format);
}

/// Turns a view that counts nibbles into one of the bytes that hold them.
void pair_nibbles(Tensor& tensor) {
  const Dims strides = tensor.strides;
  const int64_t offset = tensor.offset;
  bool fills_bytes = offset % 2 == 0;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    const bool pairs = !tensor.nibble_axis && tensor.shape[axis] % 2 == 0 &&
                       (strides[axis] == 1 || tensor.empty());
    if (pairs) {
      tensor.nibble_axis = axis;
    } else {
      fills_bytes &= strides[axis] % 2 == 0;
      tensor.strides[axis] /= 2;
    }
  }
  require(fills_bytes && tensor.nibble_axis,
          "`{}` is INT4 {} with strides {} and offset {}; expected whole bytes: an even extent on "
          "an axis of stride 1, and the other strides and the offset even",
          tensor.name, tensor.shape, strides, offset);
  tensor.shape[*tensor.nibble_axis] /= 2;
  tensor.offset /= 2;
}

/// Such as "; it does on Atlas A3, Atlas A2", or nothing if no product passes the test.
std::string elsewhere(const ops::Operator& declaration, FunctionRef<bool(TypeSet)> test) {
  std::vector<Product> products;
  for (size_t index = 0; index < product_count; ++index) {
    if (test(declaration.product_types[index])) products.push_back(static_cast<Product>(index));
  }
  return products.empty() ? "" : fmt::format("; it does on {}", fmt::join(products, ", "));
}

}  // namespace

Call::Call(const ops::Operator& declaration)
    : declaration_(declaration),
      product_(runtime::settings().product),
      types_(declaration.types(product_)),
      executor_{Plan(declaration.name)} {
  if (product_ && types_.empty()) {
    fail(Status::invalid_operand,
         "this operator does not exist on {}, which FOOTHILL_SOC selects{}", *product_,
         elsewhere(declaration, [](TypeSet types) { return !types.empty(); }));
  }
  constexpr size_t usual_tensor_count = 4;
  executor_.slots.reserve(usual_tensor_count);
}

Tensor Call::input(std::string_view name, const aclTensor* tensor, Types types) {
  return read({Buffer::Role::input, inputs_++, {}, tensor}, name, types);
}

Tensor Call::output(std::string_view name, const aclTensor* tensor, Types types) {
  return read({Buffer::Role::output, outputs_++, {}, tensor}, name, types);
}

std::optional<Tensor> Call::optional_input(std::string_view name, const aclTensor* tensor,
                                           Types types) {
  if (tensor != nullptr) return input(name, tensor, types);
  executor_.slots.push_back({Buffer::Role::input, inputs_++});
  return std::nullopt;
}

std::optional<Tensor> Call::optional_output(std::string_view name, const aclTensor* tensor,
                                            Types types) {
  if (tensor != nullptr) return output(name, tensor, types);
  executor_.slots.push_back({Buffer::Role::output, outputs_++});
  return std::nullopt;
}

Tensor Call::weight(std::string_view name, const aclTensor* tensor, Types types) {
  return read({Buffer::Role::input, inputs_++, {}, tensor}, name, types, Storage::weight);
}

Tensor Call::packed_weight(std::string_view name, const aclTensor* tensor, Types types) {
  return read({Buffer::Role::input, inputs_++, {}, tensor}, name, types, Storage::packed_weight);
}

std::vector<Tensor> Call::inputs(std::string_view name, const aclTensorList* list, Types types) {
  return read_list({Buffer::Role::input, inputs_++}, name, list, types, false);
}

std::vector<Tensor> Call::outputs(std::string_view name, const aclTensorList* list, Types types) {
  return read_list({Buffer::Role::output, outputs_++}, name, list, types, false);
}

std::vector<Tensor> Call::optional_inputs(std::string_view name, const aclTensorList* list,
                                          Types types) {
  return read_list({Buffer::Role::input, inputs_++}, name, list, types, true);
}

void Call::refuse(std::string_view name, const aclTensor* tensor) {
  require_null(name, tensor);
  optional_input(name, nullptr, {});
}

void Call::refuse(std::string_view name, const aclIntArray* array) {
  if (!optional_integers(name, array).empty()) require_null(name, array);
}

Scalar Call::scalar(std::string_view name, const aclScalar* value) {
  return runtime::descriptors().scalars.get(name, value);
}

std::optional<Scalar> Call::optional_scalar(std::string_view name, const aclScalar* value) {
  return value != nullptr ? std::optional(scalar(name, value)) : std::nullopt;
}

std::vector<Scalar> Call::scalars(std::string_view name, const aclScalarList* list) {
  std::vector<Scalar> members;
  for (const runtime::Handle member : runtime::descriptors().scalar_lists.get(name, list))
    members.push_back(runtime::descriptors().scalars.get(name, member));
  return members;
}

std::vector<bool> Call::truths(std::string_view name, const aclBoolArray* array) {
  return runtime::descriptors().bool_arrays.get(name, array);
}

std::vector<int64_t> Call::integers(std::string_view name, const aclIntArray* array) {
  return runtime::descriptors().int_arrays.get(name, array);
}

std::vector<int64_t> Call::optional_integers(std::string_view name, const aclIntArray* array) {
  return array != nullptr ? integers(name, array) : std::vector<int64_t>();
}

ElementType Call::element_type(std::string_view name, int32_t data_type) {
  if (const std::optional<ElementType> type = api::element_type(data_type)) return *type;
  fail(Status::invalid_operand, "`{}` is {}; expected an aclDataType that operators compute with",
       name, data_type);
}

std::vector<Tensor> Call::read_list(runtime::TensorSlot slot, std::string_view name,
                                    const aclTensorList* list, Types types, bool may_have_nulls) {
  std::vector<Tensor> members;
  for (const runtime::Handle member : runtime::descriptors().tensor_lists.get(name, list)) {
    slot.member = members.size();
    slot.descriptor = member;
    if (member == nullptr && may_have_nulls) {
      executor_.slots.push_back(slot);
      members.push_back({{.type = ElementType::float32, .shape = {0}, .strides = {0}}, name});
      continue;
    }
    try {
      members.push_back(read(slot, name, types));
    } catch (const Error& error) {
      fail(error.status(), "in member {}: {}", members.size(), error.what());
    }
  }
  return members;
}

Tensor Call::read(runtime::TensorSlot slot, std::string_view name, Types types, Storage storage) {
  const bool is_output = slot.role == Buffer::Role::output;
  Tensor value;
  value.name = name;
  bool has_nibbles = false;
  runtime::descriptors().tensors.with(
      name, slot.descriptor, [&](const runtime::TensorDescriptor& found) {
        has_nibbles = storage == Storage::packed_weight && found.data_type == ACL_INT4;
        value.type = has_nibbles ? ElementType::int8 : accepted_type(name, found.data_type, types);
        require_plain(name, found, storage != Storage::plain);
        value.channels_last = found.format == ACL_FORMAT_NHWC || found.format == ACL_FORMAT_NDHWC;
        const bool is_capacity = is_output && declaration_.reshapes_outputs && found.capacity;
        const runtime::TensorLayout& layout = is_capacity ? *found.capacity : found.layout;
        require(layout.shape.size() <= max_rank, "`{}` has rank {}; expected at most {}", name,
                layout.shape.size(), max_rank);
        for (const int64_t extent : layout.shape) value.shape.push_back(extent);
        for (const int64_t stride : layout.strides) value.strides.push_back(stride);
        value.offset = found.offset;
        value.buffer = plan().add_buffer(
            {.role = slot.role, .address = static_cast<std::byte*>(found.data), .name = name});
      });
  require_representable(value);
  if (has_nibbles) pair_nibbles(value);
  for (int axis = 0; is_output && axis < value.rank(); ++axis) {
    require(value.strides[axis] != 0 || value.shape[axis] == 1 || value.empty(),
            "`{}` has stride 0 on axis {}, so {} results would share one place", name, axis,
            value.shape[axis]);
  }
  if (runtime::is_observed()) plan().add_argument(value);
  slot.buffer = value.buffer;
  executor_.slots.push_back(slot);
  return value;
}

ElementType Call::accepted_type(std::string_view name, int32_t data_type, Types types) const {
  const std::optional<ElementType> type = api::element_type(data_type);
  const TypeSet accepted = types.value_or(types_);
  if (type && accepted.contains(*type)) return *type;

  if (type && !types && declaration_.types(std::nullopt).contains(*type)) {
    fail(Status::invalid_operand,
         "`{}` is {}, which this operator does not accept on {}{}. Accepted here: {}", name, *type,
         *product_, elsewhere(declaration_, [&](TypeSet other) { return other.contains(*type); }),
         accepted);
  }
  fail(Status::invalid_operand, "`{}` is {}; expected one of {}", name,
       describe_data_type(data_type), accepted);
}

aclnnStatus prepare(size_t declaration, std::initializer_list<Required> required,
                    uint64_t* workspace_size, aclOpExecutor** executor,
                    FunctionRef<void(Call&)> plan, Origin origin) {
  const auto body = [&] {
    for (const Required& argument : required) require_pointer(argument.name, argument.pointer);
    require_pointer("workspaceSize", workspace_size);
    require_pointer("executor", executor);

    Call call(ops::catalogue()[declaration]);
    plan(call);
    // Plans own their temporaries. Clients release workspaces early, so only the checker asks for
    // one.
    const uint64_t needed = runtime::observation.is_strict ? checked_workspace_bytes : 0;
    call.plan().workspace().needed = needed;
    const runtime::Handle handle = runtime::executors().add(std::move(call).finish());
    *executor = static_cast<aclOpExecutor*>(const_cast<void*>(handle));
    *workspace_size = needed;
  };
  return aclnn_call(body, origin);
}

aclnnStatus launch(void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                   aclrtStream stream, Origin origin) {
  return aclnn_call([&] { runtime::launch(executor, stream, workspace, workspace_size); }, origin);
}

}  // namespace foothill::api
