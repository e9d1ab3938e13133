// One kernel for each type of output. The input's type is data, which all threads branch on alike.

#include "backend/cuda/kernel.h"

namespace foothill::cuda {
namespace {

template <typename To>
struct ConvertPack {
  static constexpr int lanes = sizeof(To) <= 4 ? 8 : lanes_of<To>;

  PackWalk walk;
  std::byte* target;
  std::byte* source;
  size_t source_type;

  template <size_t Index>
  FOOTHILL_PORTABLE Pack<To, lanes> load_converted(std::byte* first, int count) const {
    if constexpr (Index + 1 < element_type_count) {
      if (source_type != Index) return load_converted<Index + 1>(first, count);
    }
    using From = std::tuple_element_t<Index, ElementTypes>;
    return cast_each<To>(load<From, lanes>(first, walk.stride(1), count));
  }

  FOOTHILL_PORTABLE void operator()(int64_t pack) const {
    const auto [offsets, first, count] = walk.at(pack);
    store(load_converted<0>(source + offsets[1], count), target + offsets[0], walk.stride(0),
          count);
  }
};

}  // namespace

void convert(Stream& stream, const Array& input, const Array& output) {
  for_type(output.type, [&](auto element) {
    using Body = ConvertPack<decltype(element)>;
    const PackWalk walk(simplified_loops(output, input), Body::lanes);
    launch_threads(stream, walk.count(), Body{walk, output.data, input.data, index_of(input.type)});
  });
}

Array in_type(Stream& stream, const Array& input, ElementType type) {
  if (input.type == type) return input;
  Array distinct = input;
  for (int axis = 0; axis < input.shape.size(); ++axis) {
    if (input.strides[axis] == 0) distinct.shape[axis] = 1;
  }
  Array converted = made_dense(stream, distinct, type);
  converted.shape = input.shape;
  return converted;
}

}  // namespace foothill::cuda
