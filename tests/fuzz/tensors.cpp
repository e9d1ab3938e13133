#include "fuzz/tensors.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "api/data_types.h"
#include "core/scalar.h"

namespace foothill::fuzz {
namespace {

/// Mostly small whole numbers, which are good as indices and lengths too.
std::vector<std::byte> contents(Choices& choices, aclDataType type, size_t bytes) {
  std::vector<std::byte> data(bytes);
  std::minstd_rand random(choices.below(256) + 1);
  const std::optional<ElementType> element = api::element_type(type);
  if (!element || choices.one_in(8)) {
    std::ranges::generate(data, [&] { return static_cast<std::byte>(random() >> 8); });
    return data;
  }
  const auto draw = [&] {
    const bool is_real = !is_integral(*element) && choices.one_in(2);
    return (is_real ? Scalar::of(choices.real()) : Scalar::of(choices.integer())).to(*element);
  };
  const std::array values{draw(), draw(), draw()};
  const size_t width = size_of(*element);
  for (size_t byte = 0; byte + width <= bytes; byte += width)
    std::memcpy(&data[byte], values[random() % values.size()].data(), width);
  return data;
}

/// Dense, in some order of the axes, with gaps or with broadcast axes.
std::vector<int64_t> sound_strides(Choices& choices, const std::vector<int64_t>& shape) {
  std::vector<size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  const bool is_plain = !choices.one_in(3);
  if (!is_plain) std::shuffle(order.begin(), order.end(), std::minstd_rand(choices.below(256)));
  std::vector<int64_t> strides(shape.size());
  int64_t next = is_plain ? 1 : choices.among({1, 1, 2, 3});
  for (const size_t axis : order) {
    if (!is_plain && choices.one_in(8)) continue;
    strides[axis] = next;
    next = next * shape[axis] + (is_plain ? 0 : choices.among({0, 0, 0, 1}));
  }
  return strides;
}

}  // namespace

std::optional<int64_t> modest_count(std::span<const int64_t> shape) {
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) return std::nullopt;
  if (std::ranges::count(shape, 0) > 0) return 0;
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent > most_elements / count) return std::nullopt;
    count *= extent;
  }
  return count;
}

AnyHandle make_tensor(Program& program, const std::vector<int64_t>& shape, aclDataType type) {
  Choices& choices = program.choices;
  std::vector<int64_t> strides(shape.size());
  int64_t offset = choices.among({0, 0, 0, 1, 2});
  std::byte* data = nullptr;
  if (modest_count(shape) > 0) {
    strides = sound_strides(choices, shape);
    const int64_t last =
        std::transform_reduce(shape.begin(), shape.end(), strides.begin(), offset, std::plus(),
                              [](int64_t extent, int64_t stride) { return (extent - 1) * stride; });
    const size_t bytes = (last + 1) * std::max<size_t>(aclDataTypeSize(type), 1);
    data = choices.one_in(16) ? program.any_address() : program.allocate(bytes);
    program.note(aclrtMemcpy(data, bytes, contents(choices, type, bytes).data(), bytes,
                             ACL_MEMCPY_HOST_TO_DEVICE));
  } else {
    std::ranges::generate(strides, [&] { return choices.integer(); });
    data = program.any_address();
  }
  if (!strides.empty() && choices.one_in(32))
    strides[choices.below(strides.size())] = choices.integer();
  if (choices.one_in(128)) offset = choices.extreme();
  const auto format =
      choices.one_in(16) ? static_cast<aclFormat>(choices.below(36)) : ACL_FORMAT_ND;
  return program.keep(Kind::tensor,
                      aclCreateTensor(shape.data(), shape.size(), type, strides.data(), offset,
                                      format, shape.data(), shape.size(), data));
}

AnyHandle make_scalar(Program& program, aclDataType type) {
  std::vector<std::byte> value = contents(program.choices, type, 16);
  return program.keep(Kind::scalar, aclCreateScalar(value.data(), type));
}

}  // namespace foothill::fuzz
